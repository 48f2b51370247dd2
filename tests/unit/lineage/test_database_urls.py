"""Each driver's URL is read by its own grammar, and no part of a password comes out."""

import random
import re

import pytest

from airflow_glue_plus.lineage import Endpoint, extract
from airflow_glue_plus.publish.names import Home, openlineage_name
from tests.unit.lineage.scripts import follow, summary

TNS = "(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=h)(PORT=1))(CONNECT_DATA=(SERVICE_NAME=d)))"
RAC = (
    "(description= (retry_count=2)(address_list=(address=(protocol=tcps)(port=1)(host=h))(address=(host=i)(port=2)))"
    '(connect_data=(sid=d))(security=(ssl_server_cert_dn="CN=a@b,(HOST=no)")))'
)
# A URL, and then the platform, host, port and name of its table "t".
URLS = [
    ("jdbc:postgresql://h:1/d?user=u@corp&ssl=true", "postgres h 1 d.public.t"),
    ("jdbc:postgresql://h:1,i:2/d?targetServerType=primary", "postgres h 1 d.public.t"),
    ("jdbc:postgresql://[::1]:1/my%20d", "postgres [::1] 1 my d.public.t"),
    ("jdbc:postgresql:d", "postgres None None d.public.t"),
    ("jdbc:postgresql://h/d?currentSchema=s", "postgres h None d.s.t"),
    ("jdbc:postgresql://h/d?options=-c%20search_path%3Ds%20-c%20work_mem=1", "postgres h None d.s.t"),
    ("jdbc:postgresql://h/d?currentSchema=%22$user%22,s", "postgres h None d.s.t"),
    ("jdbc:postgresql://h/d?schema=ignored&password=a;database=b", "postgres h None d.public.t"),
    ("jdbc:aws-wrapper:postgresql://h:1/d?wrapperPlugins=iam", "postgres h 1 d.public.t"),
    ("jdbc-secretsmanager:postgresql://h:1/d", "postgres h 1 d.public.t"),
    ("JDBC:PostgreSQL://h:1/d", "postgres h 1 d.public.t"),
    ("jdbc:postgresql://c.x.r.redshift.amazonaws.com:1/d", "redshift c.x.r.redshift.amazonaws.com 1 d.public.t"),
    ("jdbc:redshift://h:1/d;UID=u;PWD=p@q", "redshift h 1 d.public.t"),
    ("jdbc:redshift:iam://c:us-east-1/d?DbUser=u", "redshift c.us-east-1 None d.public.t"),
    ("jdbc:mysql:aws://h:1/d", "mysql h 1 d.t"),
    ("jdbc:aws-wrapper:mariadb://h:1/d", "mysql h 1 d.t"),
    ("jdbc:mysql+srv:loadbalance://u:p@h,i/d?useSSL=true", "mysql h None d.t"),
    ("jdbc:mysql://(host=h,port=1,password=p),(host=i,port=2)/d", "mysql h 1 d.t"),
    ("jdbc:mysql://address=(host=h)(port=1),address=(host=i)(port=2)/d", "mysql h 1 d.t"),
    ("jdbc:sqlserver://h\\east:1;password={a;database=b}}};databaseName={my d}", "mssql h 1 my d.dbo.t"),
    ("jdbc:sqlserver://;serverName=h;portNumber=1;database=d", "mssql h 1 d.dbo.t"),
    ("jdbc:jtds:sqlserver://h:1/d;instance=east", "mssql h 1 d.dbo.t"),
    ("jdbc:oracle:thin:@h:1:d", "oracle h 1 d.t"),
    ("jdbc:oracle:thin:@h:d", "oracle h None d.t"),
    ("jdbc:oracle:thin://@h:1/d", "oracle h 1 d.t"),
    ("jdbc:oracle:thin://@h:1:d", "oracle h 1 d.t"),
    ("jdbc:oracle:thin://h:1/d", "oracle h 1 d.t"),
    ("jdbc:oracle:thin:u/p@//h:1/d.example.com:dedicated/one", "oracle h 1 d.example.com.t"),
    ("jdbc:oracle:thin:@tcps://h,i:1/d?wallet_location=/w&ssl_server_cert_dn=a@b", "oracle h 1 d.t"),
    (f"jdbc:oracle:thin:@{TNS}", "oracle h 1 d.t"),
    (f"jdbc:oracle:oci:@{RAC}", "oracle h 1 d.t"),
    ("jdbc:teradata://h/PASSWORD='a,DATABASE=b',DBS_PORT=1,DATABASE=d", "teradata h 1 d.t"),
    ("jdbc:db2://h:1/d:user=u;currentSchema=s;", "db2 h 1 d.s.t"),
    ("jdbc:as400://h/s;naming=sql", "db2 h None s.t"),
    ("jdbc:snowflake://h/?user=u@corp&db=d&schema=s", "snowflake h None d.s.t"),
    ("jdbc:sap://h:1;i:2/?databaseName=d&currentschema=s", "hana h 1 d.s.t"),
    ("jdbc:vertica://h:1/d?searchpath=s", "vertica h 1 d.s.t"),
    ("jdbc:ch:https://h:1/d", "clickhouse h 1 d.t"),
    ("jdbc:trino://h:1/d/s?SSL=true", "trino h 1 d.s.t"),
    ("jdbc:hive2://h:1/d;principal=hive/h@CORP", "hive h 1 d.t"),
    ("jdbc:databricks://h:1/s;httpPath=sql/a/b;ConnCatalog=d", "databricks h 1 d.s.t"),
    ("jdbc:bigquery://https://api.example.com/v2:443;ProjectId=d;DefaultDataset=s", "bigquery None None d.s.t"),
    ("jdbc:cassandra://h:1--i:2/d?consistency=ONE", "cassandra h 1 d.t"),
    ("jdbc:sybase:Tds:h:1/d", "jdbc h 1 d.t"),
    ("jdbc:informix-sqli://h:1/d:INFORMIXSERVER=one", "jdbc h 1 d.t"),
    ("jdbc:acme://h:1/d?user=u", "jdbc h 1 d.t"),
    ("snowflake://u:p@h/d/s?warehouse=w", "snowflake h None d.s.t"),
    ("oracle+oracledb://u:p@h:1/?service_name=d", "oracle h 1 d.t"),
    ("mssql+pyodbc:///?odbc_connect=DRIVER%3D%7Bx%7D%3BDATABASE%3Dd", "mssql None None d.dbo.t"),
    ("DRIVER={ODBC Driver 18 for SQL Server};PWD={a;DATABASE=b};DATABASE=d", "mssql None None d.dbo.t"),
    ("dbname=d password='a dbname=b' options='-c search_path=s'", "jdbc None None d.s.t"),
]


def read(url, table="t"):
    return extract(f"spark.read.jdbc({url!r}, {table!r})")


@pytest.mark.parametrize(("url", "expected"), URLS)
def test_a_url_is_read_by_its_grammar(url, expected):
    lineage = read(url)
    [table] = lineage.inputs
    assert (f"{table.platform} {table.host} {table.port} {table.name}", lineage.complete) == (expected, True)


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("jdbc:oracle:thin:@shop_high?TNS_ADMIN=/w", "alias"),
        ("jdbc:oracle:thin:@ldap://oid:389/shop,cn=OracleContext", "LDAP"),
        (f"jdbc:oracle:thin:@(DESCRIPTION_LIST={TNS}{TNS.replace('=d', '=e')})", "no service, or several"),
        ("jdbc:oracle:thin:scott/tiger", "no @"),
        ("jdbc:postgresql://h:port/d", "no host and port"),
        ("jdbc:postgresql://h/d;user=u", "no name"),
        ("jdbc:mysql://h/d/e", "more parts"),
        ("jdbc:postgresql://h:1/d?a=b@c/e", "an @"),
        ("jdbc:acme:Server=h;Password=p", "grammar is not known"),
        ("jdbc:mysql://" + "h," * 6000, "10,000 characters"),
    ],
    ids=lambda text: text[:40],
)
def test_a_url_that_is_half_understood_is_reported(url, problem):
    lineage = read(url, "s.t")
    assert [(table.host, table.name) for table in lineage.inputs] == [(None, "s.t")]
    assert problem in lineage.warnings[0].message


def test_a_glue_connection_s_url_is_reported_too():
    script = "glue.write_dynamic_frame.from_jdbc_conf(df, 'c', {'dbtable': 's.t'})"
    assert summary(follow(script, connections=lambda name: "jdbc:oracle:thin:@alias")) == "-> oracle:s.t !"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("spark.read.jdbc('jdbc:postgresql://h/d?currentSchema=a,b', 't')", "postgres:d.a.t -> !"),
        ("spark.read.jdbc('jdbc:postgresql://h/d?currentSchema=a,b', 'b.t')", "postgres:d.b.t ->"),
        ("spark.read.jdbc(f'jdbc:postgresql://h/d?currentSchema={s}', 't')", "? ->"),
        ("spark.read.jdbc('jdbc:postgresql://h/d', 't', properties={'currentSchema': 's'})", "postgres:d.s.t ->"),
        (
            "spark.read.option('sessionInitStatement', 'SET search_path TO s').jdbc('jdbc:postgresql://h/d', 't')",
            "postgres:d.s.t ->",
        ),
        (
            "import psycopg2\npsycopg2.connect('dbname=d', options='-c search_path=s').cursor().execute('truncate t')",
            "-> postgres:d.s.t",
        ),
        (
            "import psycopg2\nc = psycopg2.connect(dbname='d').cursor()\n"
            "c.execute('truncate a'); c.execute('SET search_path TO s; truncate b'); c.execute('truncate c')",
            "-> postgres:d.public.a postgres:d.s.b postgres:d.s.c",
        ),
        ("import oracledb\noracledb.connect(dsn='h:1/d').cursor().execute('truncate table s.t')", "-> oracle:d.s.t"),
        ("import oracledb\noracledb.connect('scott/tiger').cursor().execute('truncate table s.t')", "-> oracle:s.t"),
        ("spark.read.jdbc(f'jdbc:oracle:thin:@{host}:{port}:d', 's.t')", "oracle:d.s.t ->"),
        ("spark.read.jdbc(f'jdbc:oracle:thin:@{address}', 's.t')", "oracle:s.t ->"),
    ],
)
def test_what_is_set_beside_the_url_or_at_run_time(script, expected):
    assert summary(follow(script)) == expected


@pytest.mark.parametrize(
    "call",
    [
        "oracledb.connect(user='u', password='p', dsn='db/shop')",
        "oracledb.connect(user='u', password='p', dsn='//db:1521/shop')",
        "oracledb.connect(user='u', password='p', dsn='tcps://db/shop')",
        "oracledb.connect(user='u', password='p', dsn='(DESCRIPTION=(ADDRESS=(HOST=db))(CONNECT_DATA=(SID=shop)))')",
        "oracledb.connect(user='u', password='p', host='db', sid='shop')",
        "oracledb.connect(dsn='u/p@db/shop')",
        "oracledb.connect('u/p@db/shop')",
        "oracledb.create_pool(user='u', password='p', dsn='db/shop').acquire()",
        "cx_Oracle.connect('u', 'p', 'db/shop', cx_Oracle.SYSDBA)",
        "cx_Oracle.connect('u', 'p', cx_Oracle.makedsn('db', 1521, 'shop'))",
        "cx_Oracle.connect(user='u', password='p', dsn=cx_Oracle.makedsn('db', 1521, service_name='shop'))",
        "cx_Oracle.SessionPool('u', 'p', 'db/shop', 1, 4, 1).acquire()",
    ],
)
def test_each_way_to_connect_to_oracle_keeps_the_host_and_the_service(call):
    lineage = follow(f"import oracledb, cx_Oracle\n{call}.cursor().execute('truncate table s.t')")

    assert (summary(lineage), lineage.outputs[0].host) == ("-> oracle:shop.s.t", "db")


def test_a_password_is_not_taken_for_an_oracle_service():
    lineage = follow("import oracledb\noracledb.connect(dsn='scott/tiger').cursor().execute('truncate table s.t')")

    assert (summary(lineage), lineage.outputs[0].host) == ("-> oracle:s.t", None)


def test_openlineage_gets_the_driver_s_default_port():
    [table] = read("jdbc:teradata://h/DATABASE=d").inputs
    assert openlineage_name(table, Home("aws", "r", "1")) == ("teradata://h:1025", "d.t")


# A URL with a place for the password, and the characters that its grammar does not allow there.
WITH_PASSWORDS = [
    ("postgresql://u:{}@h:1/d", ""),
    ("postgresql://u:{0}@h:1/d?password={0}", "&"),
    ("mongodb+srv://u:{}@h/d", ""),
    ("jdbc:mysql://u:{}@h:1,i:2/d", ""),
    ("jdbc:mysql://(host=h,password={})/d", ""),
    ("jdbc:postgresql://h:1,i:2/d?user=u&password={}", "&"),
    ("jdbc:aws-wrapper:postgresql://h:1/d?password={}&ssl=true", "&"),
    ("jdbc:redshift://h:1/d;PWD={}", "&;"),
    ("jdbc:sqlserver://h;password={{{}}};databaseName=d", "}"),
    ("jdbc:sqlserver://h;databaseName=d;password={}", ";"),
    ("jdbc:oracle:thin:u/{}@h:1:d", ""),
    ('jdbc:oracle:thin:u/"{}"@' + TNS, '"'),
    ("jdbc:oracle:thin:@tcps://h:1/d?password={}", ""),
    ("jdbc:teradata://h/PASSWORD='{}',DATABASE=d", "'"),
    ("jdbc:db2://h:1/d:password={};", ";"),
    ("jdbc:snowflake://h/?db=d&password={}", "&"),
    ("jdbc:acme:User=u;Password={}", ""),
    ("DRIVER={{x}};PWD={{{}}};DATABASE=d", "}"),
    ("dbname=d password='{}'", "'\\"),
]
PIECES = [*"@@:/;?&=,#(){}'\"\\ ", "//", "Zq", "Zq", "987", "database=Zq", "host=Zq", "currentSchema=Zq", "(SID=Zq)"]


@pytest.mark.parametrize(("template", "forbidden"), WITH_PASSWORDS)
def test_no_part_of_a_password_comes_out(template, forbidden):
    chance = random.Random(template)
    pieces = [piece for piece in PIECES if not set(piece) & set(forbidden)]
    understood = 0
    for round_ in range(1500):
        url = template.format("".join(chance.choices(pieces, k=chance.randint(1, 7))))
        endpoint = Endpoint.from_url(url)
        assert not re.search("zq|987", str(vars(endpoint)), re.I), url
        assert endpoint.database in ("d", None), url
        understood += endpoint.database == "d"
        if round_ < 10:
            assert not re.search("zq|987", read(url).to_json(), re.I), url
    assert understood > 750 or "acme" in template or "(host=" in template
