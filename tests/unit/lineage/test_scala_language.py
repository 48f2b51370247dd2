"""Names are followed through Scala's own constructs and library."""

import random

import pytest

from airflow_glue_plus.lineage import extract
from tests.unit.lineage.scala_scripts import follow_scala
from tests.unit.lineage.scripts import summary

# A script, and the tables of the database "d" that it reads. "?" is an unresolved one, and "!" a warning.
CASES = [
    # Ranges and loops
    ('for (n <- 1 to 3) read(s"t$n")', "t1 t2 t3"),
    ('(0 until 6 by 3).foreach(n => read("t" + n))', "t0 t3"),
    ('(2 to 1 by -1).map(n => f"t$n%02d").foreach(read)', "t01 t02"),
    ('for (n <- 1 to 1 + 4 / 3) read("t%d".format(n))', "t1 t2"),
    ('for (n <- 1 to args("other").toInt) read(s"t$n")', "?"),
    ('for (n <- 1 to 100000) read(s"t$n")', "?"),
    ('(for { a <- Seq("a", "b"); n <- 1 to 2 if n > 1; t = a + n } yield t).foreach(read)', "a2 b2"),
    ('for ((t, n) <- Seq("a", "b").zipWithIndex) read(t + n)', "a0 b1"),
    ('var n = 0; while (n < 2) { read(s"t$n"); n += 1 }', "t0 t1"),
    ('var n = 0; while (df.count > n) { read(s"t$n"); n += 1 }', "?"),
    ('var n = 0; df.collect.foreach { row => read(s"t$n"); n = n + 1 }', "?"),
    ('var n = 5; do { read(s"t$n"); n += 1 } while (n < 2)', "t5"),
    ('breakable { for (t <- Seq("a")) { read(t); break } }', "a !"),
    # Patterns
    (
        'read(args("env") match { case "dev" | "test" => "no"; case e if e.startsWith("p") => e; case _ => "no" })',
        "prod",
    ),
    ('read(args("other") match { case "x" => "a"; case _ => "b" })', "a b"),
    ('val Prod = "prod"; val dev = "dev"; read(args("env") match { case `dev` => "no"; case Prod => "a" })', "a"),
    ('args.get("env") match { case Some(e) => read(e); case None => read("no") }', "prod"),
    ('args.get("absent") match { case Some(e) => read("no"); case None => read("a") }', "a"),
    ('Try(read("a")) match { case Success(_) => read("b"); case Failure(e) => read("c") }', "a b c"),
    ('(args("env"), 2) match { case ("dev", _) => read("no"); case (e, n: Int) => read(e + n) }', "prod2"),
    ('val Array(a, b) = "x.y".split("\\\\."); read(b + a)', "yx"),
    ('List("a", "b", "c") match { case Nil => (); case a :: b :: rest => read(a + b + rest.head) }', "abc"),
    ('Seq("a", "b", "c") match { case Seq(a) => read("no"); case all @ Seq(_, rest @ _*) => read(rest.last) }', "c"),
    ('val Day = "(.*)-(.*)".r; args("day") match { case Day(y, _) => read(y) }', "?"),
    ('var t = "no"; (if (unknown) 1 else 2) match { case 1 => t = "a"; case 2 => t = "b" }; read(t)', "a b"),
    (
        "sealed trait Source; case class Table(name: String) extends Source; case object Nothing2 extends Source\n---\n"
        'Seq(Table("a"), Nothing2).foreach { case Nothing2 => read("b"); case Table(n) => read(n) }',
        "a b",
    ),
    ('Seq("a", 1).collect { case t: String => t }.foreach(read)', "a"),
    ('(if (unknown) Left("no") else Right("a")) match { case Right(t) => read(t); case Left(e) => }', "a"),
    # Scopes and definitions
    ('val t = "a"; if (unknown) { val t = "no" }; read(t)', "a"),
    ('lazy val never = read("no"); lazy val t = read("a"); t.show', "a"),
    ('def t = "a" + suffix; lazy val suffix = "x"; read(t)', "ax"),
    ('def f(a: String)(b: String) = read(a + b); f("a")("b"); Seq("d").foreach(f("c"))', "ab cd"),
    ('def f(ts: String*) = ts.foreach(read); f("a"); f(Seq("b", "c"): _*)', "a b c"),
    ('def f(t: String): Unit = f(Seq(t)); def f(ts: Seq[String]): Unit = ts.foreach(read); f("a")', "a"),
    ('def when(c: Boolean)(body: => Unit) = if (c) body; when(false) { read("no") }; when(true) { read("a") }', "a"),
    ('val base = "a"; def f(t: String = base) = read(t); f()', "a"),
    ('def f(): String = { if (args("env") == "prod") { val t = "a"; return t }; "no" }; read(f())', "a"),
    (
        'def f(ts: List[String]): Unit = ts match { case t :: r => read(t); f(r); case Nil => }; f(List("a", "b"))',
        "a b",
    ),
    ('def f(n: Int): Unit = if (n == 5) read("t") else if (unknown) f(n + 1); f(0)', "!"),
    ('val f: String => Unit = read(_); f("a"); Seq("b", "c").reduce(_ + _) match { case t => f(t) }', "a bc"),
    # Classes
    (
        'trait Load { def table: String; def path = table + "_x"; def run() = GlueApp.read(path) }\n'
        'class A(val table: String) extends Load; object B extends A("b") { override def path = super.path + "y" }\n'
        '---\nnew A("a").run(); B.run; new Load { val table = "c" }.run()',
        "a_x b_xy c_x",
    ),
    (
        'class Base(name: String) { def t = name }; class Sub(name: String) extends Base(name + "2")\n---\n'
        'read(new Sub("a").t)',
        "a2",
    ),
    (
        'case class C(t: String, n: Int = 1); object C { def apply(n: Int): C = C("a", n) }\n---\n'
        'val c = C(2).copy(t = "b"); read(c.t + c.n); read(C("c").t)',
        "b2 c",
    ),
    (
        'case class Conf(t: String)\n---\ndef f()(implicit c: Conf) = read(c.t); implicit val conf = Conf("a"); f()',
        "a",
    ),
    (
        "object Syntax { implicit class Rich(t: String) { def load = GlueApp.read(t) } }\n---\n"
        'import Syntax._; "a".load',
        "a",
    ),
    ('import Names.{t => u, _}\nobject Names { val t = "a"; def v = "b" }\n---\nread(u); read(v)', "a b"),
    ('object E extends Enumeration { val a, b = Value; val C = Value("c") }\n---\nread(s"${E.b}${E.C}")', "bc"),
    ('object Unused { val t = GlueApp.read("no") }\n---\nread("a")', "a"),
    ('new Thread(new Runnable { def run(): Unit = read("a") }).start()', "a"),
    ('new Thread { override def run(): Unit = read("a") }.start()', "a"),
    ('class J(t: String) { def run() = read(t) }; Seq(new J("a")).groupBy(_.hashCode).foreach(_._2.head.run())', "a !"),
    ("case class J(t: String) { def run() = read(t) }; df.as[J].collect.foreach(_.run())", "? !"),
    ('Seq(() => read("a")).groupBy(_.hashCode).values.flatten.foreach(f => f())', "a"),
    # Collections, options and strings
    ('("a" :: "b" :: Nil ++ List("c") :+ "e").filterNot(_ == "b").foreach(read)', "a c e"),
    ('Seq("a", "b").flatMap(t => Seq(t, t + t)).drop(1).take(2).foreach(read)', "aa b"),
    ('val m = Map("k" -> ("a" + "b")); read(m("k")); m.keys.foreach(read); read(m.getOrElse("x", "c"))', "ab c k"),
    ('read(args.getOrElse("env", throw new Exception("no"))); read(args.get("x").orElse(Some("a")).get)', "a prod"),
    ('read(sys.env.getOrElse("T", "a"))', "a ?"),
    ('val b = scala.collection.mutable.ListBuffer[String](); b += "a"; b ++= Seq("b"); b.toList.foreach(read)', "a b"),
    (
        'val m = scala.collection.mutable.Map[String, String](); m("k") = "a"; m += "l" -> "b"; m.values.map(read)',
        "a b",
    ),
    ('val b = scala.collection.mutable.ListBuffer("a"); b.insertAll(0, Seq("b")); b.foreach(read)', "a ?"),
    ('var ts = List("a"); ts :+= "b"; ts = "c" :: ts; read(ts.mkString("_"))', "c_a_b"),
    ('read(Seq("a", "b").foldLeft("x") { case (all, t) => all + t })', "xab"),
    ('read(df.columns.foldLeft("x")((all, c) => all + "y"))', "?"),
    ('Seq("a").groupBy(t => read("b"))', "b"),
    ('Seq("a", "b").groupBy(_.length).foreach { case (_, ts) => ts.foreach(read) }', "?"),
    ('" A, b ".filterNot(_.isWhitespace).toLowerCase.split(",").foreach(read)', "a b"),
    ('read(args("day").replaceAll("-", "").substring(0, 6) + true)', "202601true"),
    ('read("%1$s".format("a"))', "?"),
    ('if (sysArgs.contains("--env")) read("a"); if (sysArgs.contains("--x")) read("no"); read(sysArgs(0))', "a ?"),
    ('if (args("env") == "dev" || args("day") == "2026-01-31" && 1 + 1 * 2 == 3) read("a") else read("no")', "a"),
    (
        "import java.time._; import java.time.format.DateTimeFormatter\n---\n"
        'read(LocalDate.parse(args("day")).plusMonths(1).minusDays(1).format(DateTimeFormatter.ofPattern("yyyy_MMdd")))',
        "2026_0227",
    ),
    ('read(new java.net.URI("s3://a/b").getHost)', "a"),
    ('val f = scala.concurrent.Future { read("a"); "b" }; read(Await.result(f, Duration.Inf))', "a b"),
    ('read("a"); sys.exit(0); read("no")', "a"),
    ('sys.exit(1); read("no")', "!"),
]


@pytest.mark.parametrize(("script", "expected"), CASES)
def test_construct(script, expected):
    found = summary(follow_scala(script)).replace("glue:d.", "").replace("->", "")
    assert found.split() == expected.split()


def test_the_job_s_class_is_the_program():
    script = 'object A extends App { spark.table("d.a") }\nobject B { def main(a: Array[String]) = spark.table("d.b") }'
    assert summary(extract(script, "scala")) == "glue:d.a glue:d.b ->"
    assert summary(extract(script, "scala", {"--class": "com.acme.B"})) == "glue:d.b ->"
    assert summary(extract(script, "scala", {"--class": "com.acme.InAJar"})) == "-> !"


def test_a_file_without_a_program_is_not_complete():
    assert summary(extract('class Loader { def run() = spark.table("d.a") }', "scala")) == "-> !"


def test_a_file_as_an_editor_saves_it():
    script = '\ufeffobject A extends App {\r\n  spark.sql("""select *\r\n  |from d.a""".stripMargin)\r\n}\r\n'
    assert summary(extract(script.encode(), "scala")) == "glue:d.a ->"


LOAD = "class Load(table: String) {\n%s\nGlueApp.read(table) }\n"
JOINS = 'def this(a: String, b: String) = this(a + "_" + b)'


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (LOAD % JOINS + '---\nnew Load("a", "b"); new Load("c")', "glue:d.a_b glue:d.c ->"),
        (LOAD % JOINS + 'object Daily extends Load("a", "b")\n---\nDaily', "glue:d.a_b ->"),
        (
            LOAD % (JOINS + '\ndef this(n: Int) { this("a", s"$n"); GlueApp.read(table + n) }') + "---\nnew Load(1)",
            "glue:d.a_1 glue:d.a_11 ->",
        ),
        (LOAD % 'def this(n: Int) = this("a")' + "---\nnew Load(df.first.get(0))", "? -> !"),
        ('implicit def named(name: String): DataFrame = read(name)\nval frame: DataFrame = "a"', "-> !"),
        ('object Table { implicit def named(name: String) = new Table(name) }\n---\nread("a")', "glue:d.a -> !"),
        ('implicit def formats(implicit zone: String): Formats = null\nread("a")', "glue:d.a ->"),
        ('import org.apache.spark.sql._\n---\nSparkLoader.run("a")', "? ->"),
        ("import java.util._\n---\nnew Loader(spark).run()", "? ->"),
        ("run(spark)", "? ->"),
        ("run(glue)", "? ->"),
        ('package com.acme\n---\nexportAll("orders")', "? ->"),
        ('package com.acme\n---\nread("a").agg(countDistinct("id"), to_date(col("at")))', "glue:d.a ->"),
        ('import java.text._\nimport org.apache.spark.ml.feature._\n---\nnew SimpleDateFormat("y"); new PCA', "->"),
    ],
)
def test_constructors_conversions_and_undefined_classes_are_followed_or_reported(script, expected):
    assert summary(follow_scala(script)) == expected


def test_a_long_row_of_operators_costs_no_stack():
    assert summary(follow_scala("read(" + " + ".join(['""'] * 2000) + ' + "a")')) == "glue:d.a ->"


def test_arithmetic_has_scala_s_precedence():
    chance = random.Random(18)
    for _ in range(60):
        terms = [f"{chance.randint(1, 9)} {chance.choice('+-*')}" for _ in range(chance.randint(1, 6))]
        formula = " ".join([*terms, "2"])
        assert summary(follow_scala(f'read("t" + ({formula}))')) == f"glue:d.t{eval(formula)} ->"


def test_a_damaged_script_never_raises():
    chance = random.Random(18)
    for script, _ in CASES * 3:
        cut = chance.randrange(len(script))
        damaged = script[:cut] + chance.choice(["", "_", "(", "}", " => ", ".", "case "]) + script[cut + 3 :]
        assert "could not be followed" not in str(follow_scala(damaged).warnings), damaged
