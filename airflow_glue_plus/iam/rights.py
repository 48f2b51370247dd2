"""Every statement that a policy can have. Actions and their kinds of resource follow AWS's authorization reference."""

from airflow_glue_plus.iam.policy import Right

# Data
LIST_BUCKETS = Right("ListBuckets", "s3", "GetBucketLocation ListBucket")
READ_FILES = Right("ReadFiles", "s3", "GetObject")
WRITE_FILES = Right("WriteFiles", "s3", "AbortMultipartUpload PutObject")
# Engines write under a temporary name, then read, copy and delete.
WRITE_FOLDERS = Right("WriteFolders", "s3", "AbortMultipartUpload DeleteObject GetObject PutObject")
DELETE_FILES = Right("DeleteFiles", "s3", "DeleteObject")
CREATE_DATABASES = Right("CreateDatabases", "glue", "CreateDatabase")
READ_DATABASES = Right("ReadDatabases", "glue", "GetDatabase")
LIST_CATALOG = Right("ListCatalog", "glue", "GetDatabase GetDatabases GetTables")
READ_SCHEMAS = Right("ReadSchemas", "glue", "GetDatabase GetTable")
READ_TABLES = Right("ReadTables", "glue", "BatchGetPartition GetDatabase GetPartition GetPartitions GetTable")
REGISTER_TABLES = Right("RegisterTables", "glue", "CreateTable GetTable UpdateTable")
WRITE_TABLES = Right(
    "WriteTables",
    "glue",
    "BatchCreatePartition BatchDeletePartition BatchUpdatePartition CreatePartition CreateTable DeletePartition "
    "DeleteTable UpdatePartition UpdateTable",
)
DESCRIBE_ITEMS = Right("DescribeDynamoDB", "dynamodb", "DescribeTable DescribeTimeToLive")
READ_ITEMS = Right("ReadDynamoDB", "dynamodb", "BatchGetItem GetItem Query Scan")
WRITE_ITEMS = Right("WriteDynamoDB", "dynamodb", "BatchWriteItem DeleteItem PutItem UpdateItem")
SCAN_ITEMS = Right("ReadDynamoDBByScan", "dynamodb", "DescribeTable Scan")
READ_STREAMS = Right(
    "ReadStreams", "kinesis", "DescribeStream DescribeStreamSummary GetRecords GetShardIterator ListShards"
)
WRITE_STREAMS = Right("WriteStreams", "kinesis", "DescribeStreamSummary ListShards PutRecord PutRecords")
WRITE_FIREHOSE = Right("WriteFirehose", "firehose", "PutRecord PutRecordBatch")
READ_SECRETS = Right("ReadSecrets", "secretsmanager", "GetSecretValue")
READ_CONNECTIONS = Right("ReadConnections", "glue", "GetConnection")

# The role that Glue assumes
READ_CODE = Right("ReadCode", "s3", "GetObject")
WRITE_LOGS = Right("WriteLogs", "logs", "CreateLogGroup CreateLogStream PutLogEvents")
ENCRYPT_LOGS = Right("EncryptLogs", "logs", "AssociateKmsKey")
WRITE_METRICS = Right(
    "WriteMetrics",
    "cloudwatch",
    "PutMetricData",
    {"StringEquals": {"cloudwatch:namespace": ["AWS/Glue", "Glue", "Glue Data Quality"]}},
)
READ_BOOKMARKS = Right("ReadBookmarks", "glue", "GetJobBookmark")
READ_SECURITY = Right("ReadSecurityConfigurations", "glue", "GetSecurityConfiguration")
DECRYPT = Right("Decrypt", "kms", "Decrypt")
ENCRYPT = Right("Encrypt", "kms", "Decrypt Encrypt GenerateDataKey")
JOIN_VPC = Right(
    "JoinVpc",
    "ec2",
    "CreateNetworkInterface DeleteNetworkInterface DescribeNetworkInterfaces DescribeRouteTables "
    "DescribeSecurityGroups DescribeSubnets DescribeVpcAttribute DescribeVpcEndpoints",
)
TAG_INTERFACES = Right(
    "TagNetworkInterfaces",
    "ec2",
    "CreateTags DeleteTags",
    {"ForAllValues:StringEquals": {"aws:TagKeys": ["aws-glue-service-resource"]}},
)
USE_RUN_PROPERTIES = Right("UseRunProperties", "glue", "GetWorkflowRunProperties PutWorkflowRunProperties")
PUBLISH_QUALITY = Right("PublishQuality", "glue", "GetDataQualityResult PublishDataQuality")
EVALUATE_QUALITY = Right(
    "EvaluateQuality",
    "glue",
    "GetDataQualityRuleRecommendationRun GetDataQualityRuleset GetDataQualityRulesetEvaluationRun",
)
CREATE_CRAWLED_TABLES = Right("CreateCrawledTables", "glue", "CreateTable")
KEEP_CRAWLED_TABLES = Right(
    "KeepCrawledTables",
    "glue",
    "BatchCreatePartition BatchUpdatePartition CreatePartition CreatePartitionIndex GetPartitionIndexes GetTables "
    "UpdatePartition UpdateTable",
)
DROP_CRAWLED_PARTITIONS = Right("DropCrawledPartitions", "glue", "BatchDeletePartition DeletePartition")
DROP_CRAWLED_TABLES = Right("DropCrawledTables", "glue", "BatchDeleteTable DeleteTable")

# Airflow's role
WATCH_JOBS = Right("WatchJobs", "glue", "GetJob GetJobRun GetJobRuns")
START_JOBS = Right("StartJobs", "glue", "StartJobRun")
STOP_JOBS = Right("StopJobs", "glue", "BatchStopJobRun")
DEPLOY_JOBS = Right("DeployJobs", "glue", "CreateJob GetJob UpdateJob")
LIST_JOBS = Right("ListJobs", "glue", "ListJobs")
READ_JOBS = Right("ReadJobs", "glue", "GetJob")
RESET_BOOKMARKS = Right("ResetBookmarks", "glue", "ResetJobBookmark")
TAG = Right("Tag", "glue", "GetTags TagResource UntagResource")
PASS_ROLES = Right("PassRoles", "iam", "PassRole", {"StringEquals": {"iam:PassedToService": "glue.amazonaws.com"}})
UPLOAD_CODE = Right("UploadCode", "s3", "GetObject PutObject")
READ_LOGS = Right("ReadLogs", "logs", "GetLogEvents")
DEPLOY_CONNECTIONS = Right("DeployConnections", "glue", "CreateConnection GetConnection UpdateConnection")
FIND_SECRETS = Right("FindSecrets", "secretsmanager", "DescribeSecret")
CHOOSE_SUBNETS = Right(
    "ChooseSubnets",
    "ec2",
    "DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVpcAttribute DescribeVpcEndpoints",
)
WATCH_CRAWLERS = Right("WatchCrawlers", "glue", "GetCrawler ListCrawls")
RUN_CRAWLERS = Right("RunCrawlers", "glue", "StartCrawler StopCrawler")
DEPLOY_CRAWLERS = Right("DeployCrawlers", "glue", "CreateCrawler GetCrawler UpdateCrawler")
WATCH_WORKFLOWS = Right("WatchWorkflows", "glue", "GetWorkflow GetWorkflowRun GetWorkflowRuns")
RUN_WORKFLOWS = Right("RunWorkflows", "glue", "StartWorkflowRun StopWorkflowRun")
READ_RUN_PROPERTIES = Right("ReadRunProperties", "glue", "GetWorkflow GetWorkflowRunProperties")
DEPLOY_WORKFLOWS = Right("DeployWorkflows", "glue", "CreateWorkflow GetWorkflow UpdateWorkflow")
DEPLOY_TRIGGERS = Right(
    "DeployTriggers", "glue", "CreateTrigger DeleteTrigger GetTrigger StartTrigger StopTrigger UpdateTrigger"
)
READ_RULESETS = Right("ReadRulesets", "glue", "GetDataQualityRuleset")
LIST_RULESETS = Right("ListRulesets", "glue", "ListDataQualityRulesets")
CREATE_RULESETS = Right("CreateRulesets", "glue", "CreateDataQualityRuleset")
CHANGE_RULESETS = Right("ChangeRulesets", "glue", "DeleteDataQualityRuleset UpdateDataQualityRuleset")
READ_RESULTS = Right("ReadQualityResults", "glue", "GetDataQualityResult ListDataQualityResults")
WATCH_EVALUATIONS = Right(
    "WatchEvaluations", "glue", "GetDataQualityRulesetEvaluationRun ListDataQualityRulesetEvaluationRuns"
)
RUN_EVALUATIONS = Right(
    "RunEvaluations", "glue", "CancelDataQualityRulesetEvaluationRun StartDataQualityRulesetEvaluationRun"
)
RUN_RECOMMENDATIONS = Right(
    "RunRecommendations",
    "glue",
    "CancelDataQualityRuleRecommendationRun GetDataQualityRuleRecommendationRun StartDataQualityRuleRecommendationRun",
)
PUBLISH_PARTITIONS = Right("PublishPartitions", "glue", "CreatePartition UpdatePartition")
PUBLISH_TABLES = Right("PublishTables", "glue", "UpdateTable")
KEEP_SCRATCH_TABLES = Right("KeepScratchTables", "glue", "CreatePartition CreateTable DeleteTable GetTable")
LIST_TABLES = Right("ListTables", "glue", "GetTables")
READ_QUEUES = Right("ReadQueues", "sqs", "DeleteMessage GetQueueAttributes GetQueueUrl ReceiveMessage")
