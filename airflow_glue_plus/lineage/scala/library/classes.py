"""Which classes an import with a wildcard brings from a known library.

After ``import org.apache.spark.ml.feature._``, ``new StringIndexer`` is Spark's, but ``new Loader`` is from some jar.
Only the usual classes are listed. A call of any other is reported, which is the safe mistake.
"""

from __future__ import annotations

import re

_PARTS_OF_REQUESTS = (
    r"Attribute\w+|Key\w+|\w*(Item|Spec|Metadata|Configuration|Context|Entry|Condition|Operator|Throughput|State|Mode)"
    r"|(Name|Value)Map|PrimaryKey|Put|Get|Update|Delete|Record|Tag|Tagging|Filter|Canned\w+|StorageClass|ReturnValue"
)
#: By the start of a package's name, the pattern of the classes in the packages below it.
_CLASSES = {
    "org.apache.spark": r"Spark(Files|Env)|Metadata(Builder)?|Row(Factory|Encoder)|GenericRow\w*|Encoder"
    r"|Aggregator|WindowSpec|UserDefined\w+|OutputMode|StreamingContext|RDD|\w*Partitioner|TaskContext"
    r"|Seconds|Minutes|DataTypes|Decimal|Logging",
    "org.apache.spark.ml": r"Pipeline\w*|Vectors?|\w+(Indexer|Assembler|Encoder|Scaler|[iI]zer|Remover|Model|Evaluator"
    r"|Classifier|Regressor|Regression|Validator|Vector)|IndexToString|Imputer|HashingTF|IDF|NGram|Word2Vec|PCA|KMeans"
    r"|ALS|LDA|NaiveBayes|ParamGridBuilder",
    "com.amazonaws.services.glue": r"Data(Sink|Source)|\w+(Spec|Node|Options?|Request)|AWSGlue\w*"
    r"|EvaluateDataQuality|FindMatches|FillMissingValues",
    **dict.fromkeys(("com.amazonaws.services", "software.amazon.awssdk"), _PARTS_OF_REQUESTS),
    "com.amazonaws.auth": r"\w*Credentials\w*",
    "com.amazonaws.regions": r"Regions?",
    "com.amazon.deequ": r"Verification\w+|Check\w*|Constraint\w+|Analy[sz]\w+|\w+(Profiler|Suggestion)Runner"
    r"|\w+MetricsRepository|ResultKey|Rules"
    r"|Size|Completeness|Compliance|Correlation|Distinctness|Uniqueness|UniqueValueRatio|Entropy|Histogram|Mean|Sum"
    r"|(Min|Max)(imum|Length)|StandardDeviation|Approx\w+|CountDistinct|PatternMatch",
    "com.datastax": r"Cassandra(Connector|Row|Option)\w*|Cql(Session|Identifier)|\w+Statement|\w*Columns"
    r"|(Read|Write)Conf|\w*ConsistencyLevel|\w+Def",
    "io.delta": r"DeltaTable",
    "net.snowflake.spark": r"Utils",
    "org.apache.hadoop": r"Configuration|Text|\w+Writable|File(Status|Context)|FS\w+|IOUtils|JobConf",
    "org.json": r"JSON\w+",
    "org.json4s": r"J[A-Z]\w+|Json\w+|\w*Formats|\w*TypeHints|Serialization|Extraction|CustomSerializer",
    "play.api.libs.json": r"Js\w+|Reads|Writes|Format",
    "spray.json": r"Js\w+|\w*Json(Protocol|Format)",
    "io.circe": r"Json\w*|Encoder|Decoder|Printer",
    "com.fasterxml": r"\w+(Mapper|Module|Feature|Node)|Json\w+",
    "com.google.gson": r"Gson\w*|Json\w+",
    "com.typesafe": r"Config(Value)?Factory|Logger|\w+Logging",
    "org.apache.log4j": r"Logger|LogManager|Level|\w+(Appender|Layout|Configurator)",
    "org.apache.logging": r"Logger|LogManager|Level",
    "org.slf4j": r"Logger\w*|MDC",
    "org.joda": r"(ISO)?DateTime\w*|Local\w+|Days|Hours|Months|Period|Interval",
    "java.io": r"\w*(Input|Output|Print)Stream|(File|String|Buffered|OutputStream)(Reader|Writer)",
    "java.math": r"Big\w+|RoundingMode|MathContext",
    "java.net": r"UR[IL]\w*|Http\w+|Inet\w+",
    "java.nio": r"Files|Paths|Charset|Standard\w+|ByteBuffer",
    "java.security": r"MessageDigest|SecureRandom|KeyStore",
    "java.sql": r"Timestamp|Time|Types|Connection|ResultSet|\w*Statement",
    "java.text": r"\w*Format|Normalizer",
    "java.time": r"Local\w+|Offset\w+|Year\w*|Month\w*|DayOfWeek|Period|Clock|Chrono\w+|Temporal\w+|\w+Fields",
    "java.util": r"\w*(Map|Set|List|Queue|Deque|Calendar)|Collect(ions|ors)|Locale|TimeZone|TimeUnit|Base64|Optional"
    r"|Objects|Scanner|Executors|Callable|Atomic\w+|ForkJoinPool|CountDownLatch|Pattern|Matcher|G?ZIP\w+",
    "scala": r"\w*(Map|Set|List|Seq|Queue|Stack|Buffer|TaskSupport)|ExecutionContext|Promise|FiniteDuration|NonFatal"
    r"|Breaks|Regex|Codec|JSON\w*|Sorting|ClassTag|TypeTag",
}


def is_brought_by(wildcard: tuple[str, ...], name: str) -> bool:
    """Tell whether a class of this name is known to be in the package that is imported with a wildcard."""
    starts = [".".join(wildcard[:length]) for length in range(1, len(wildcard) + 1)]
    if any(re.fullmatch(_CLASSES[start], name) for start in starts if start in _CLASSES):
        return True
    is_of_class = wildcard[-1][:1].isupper() and not wildcard[-1].endswith(("Converters", "Conversions"))
    return is_of_class and (name.isupper() or wildcard[-1] == "SaveMode")  # Its constants.
