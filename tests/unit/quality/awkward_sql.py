"""A table of awkward values, and SQL on it: written out, and drawn at random."""

import math
import random
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

ROWS = 36
WORDS = [
    "a",
    "Bb",
    " c ",
    "",
    "12",
    "straße",
    "İx",
    "ΟΔΟΣ",
    "é😀",
    "e\u0301",
    "a_b%c",
    "a,b,,c",
    "x\\y",
    "it's",
    "\ta\u00a0",
]
WORDS += ["true", "N", " yes", "aXbXc", "hello big world", "a.b", "ab12cd345"]
NUMERALS = [
    "1",
    "2.7",
    "-3",
    " 4 ",
    "+5",
    "1e3",
    "1_000",
    "0x10",
    "1,5",
    ".5",
    "5.",
    "-0.5",
    "NaN",
    "inf",
    "-Infinity",
    "1d",
]
NUMERALS += [
    "3000000000",
    "1234567890123456789",
    "99999999999999999999",
    "007",
    "",
    "-",
    "2.675",
    "1e999",
    "\t6\n",
    ".",
]
DAYS = ["2024-01-31", "2024-1-5", "2024", "2024-02", "2024-02-30", "28/02/26", "20240131", "2024/01/31", " 2024-03-01 "]
DAYS += ["2024-01-31 10:00:00", "2024-01-31T23:30:00-05:00", "2024-01-31T10:00:00.123456789Z", "2024-01-31 10:00"]
DAYS += [
    "2024-01-31 10:00Z",
    "2024-01-31 24:00:00",
    "2024-01-31T10",
    "2024-01-31 10:00:00 +0930",
    "2024-01-31 x",
    "epoch",
]
DAYS += ["infinity", "2024-01-31 1:2:3", "2024-01-31 10:00:00 UTC", "2024-01-31 10:00:00+9", "", "2024-01-31 10:00:60"]
DAYS += ["2024-01-31T", "2024-01-31 10:00:00 PM", "24-01-31", "2024-01-31 10:00:00GMT-01:00"]
INSTANTS = [
    "2024-01-31 10:00",
    "2024-02-29 23:59:59.5",
    "2023-12-31 00:00",
    "1969-12-31 23:59:58.25",
    "2024-03-31 12:30:45",
]
VALUES = {
    "n": (pa.int32(), [0, 1, 2, 3, -1, -7, 12, 100, 25]),
    "big": (pa.int64(), [0, 1, -5, 3000000000, 1700000000, 15, 16777217]),
    "id": (pa.int64(), [1234567890123456789, 1234567890123456700, 7]),
    "x": (pa.float64(), [0.0, 1.5, 2.5, -0.5, 2.675, 1e7, 1.25e-4, 0.1, 1e15, math.nan, math.inf, -3.0, 123456.789]),
    "y": (pa.float64(), [0.0, 1.5, 2.5, -0.5, 7.25, 100.0]),
    "f": (pa.float32(), [0.1, 1.5, -2.25, 16777216.0, 0.0]),
    "dec": (pa.decimal128(10, 2), [Decimal(x) for x in ("1.10", "2.50", "-3.33", "0.00", "9.99", "-0.05", "12345.67")]),
    "wide": (pa.decimal128(38, 18), [Decimal(x) for x in ("1.1", "-2.5", "0.333333333333333333", "7")]),
    "b": (pa.bool_(), [True, False]),
    "s": (pa.string(), WORDS),
    "num": (pa.string(), NUMERALS),
    "ds": (pa.string(), DAYS),
    "iso": (pa.string(), ["2024-01-31", "2023-12-01", "2024-02-30", "nope", ""]),
    "lines": (pa.string(), ["a\n", "a\r\n", "a\rb", "a\nb", "a\x0bb", "a"]),
    "d": (pa.date32(), [date(2024, 1, 31), date(2024, 2, 29), date(2023, 12, 31), date(2021, 1, 3), date(1969, 7, 1)]),
    "ts": (pa.timestamp("us", "UTC"), [datetime.fromisoformat(x).replace(tzinfo=UTC) for x in INSTANTS]),
    "l": (pa.list_(pa.int32()), [[1, 2], [], [3], [1, None], [2, 2, 0], [None, None]]),
    "st": (pa.struct({"a": pa.int32(), "t": pa.string()}), [{"a": 1, "t": "2"}, {"a": None, "t": "x"}]),
    "m": (pa.map_(pa.string(), pa.int32()), [{"k": 1}, {"j": 2, "k": None}, {}]),
    "j": (
        pa.string(),
        ['{"a":1}', '{"a": {"b": "x"}}', "bad", '{"a":1.50}', '{"a":null}', '{"a":[1, 2]}', "[1,2]", '{"a":1e8}'],
    ),
}


def table():
    """Each column has all of its values and a NULL, in an order of its own."""
    chance, columns = random.Random(0), {"k": pa.array(range(ROWS), pa.int32())}
    for name, (kind, values) in VALUES.items():
        cells = ([None, *values] * ROWS)[:ROWS]
        chance.shuffle(cells)
        columns[name] = pa.array(cells, kind)
    return pa.table(columns)


# <kind> stands for any expression of that kind.
LEAVES = {
    "int": "n; n; st.a; 0; 1; 2; -2; 3; l[0]; m['k']",
    "number": "n; big; x; x; y; f; dec; dec; wide; num; 2; 0; 1.5; 0.1; -2.50; 1e2; 3000000000; null; '2'; 7L",
    "text": "s; s; s; num; ds; st.t; 'a'; ''; 'X'; ','; n; dec; x; d; null",
    "time": "d; d; ts; ts; ds; iso; date '2024-01-31'; timestamp '2024-01-31 10:00:00'; '2024-01-31'",
    "test": "b; b; true; false; cast(null as boolean)",
    "array": "l; array(1, n); array(n)",
}
FORMS = {
    "int": """length(<text>); instr(<text>, <text>); locate(<text>, <text>, <int>); ascii(<text>); octet_length(<text>);
        cast(<number> as int); int(<test>); try_cast(<number> as int); year(<time>); month(<time>); day(<time>);
        quarter(<time>); dayofweek(<time>); weekday(<time>); weekofyear(<time>); dayofyear(<time>); hour(<time>);
        minute(<time>); second(<time>); extract(week from <time>); date_part('dow', <time>); datediff(<time>, <time>);
        size(<array>); <array>[<int>]; element_at(<array>, -1); array_max(<array>); (<int> + <int>); (<int> & <int>);
        position(<text> in <text>); unix_date(date(<time>))""",
    "number": """<int>; (<number> + <number>); (<number> - <number>); (<number> * <number>); (<number> / <number>);
        (<number> % <number>); (<number> div <number>); pmod(<number>, <number>); (- <number>); abs(<number>);
        round(<number>); round(<number>, 2); round(<number>, -1); floor(<number>); ceil(<number>); sqrt(<number>);
        ln(<number>); log10(<number>); log(2, <number>); pow(<number>, <int>); exp(<int>); sign(<number>); sin(<int>);
        cast(<number> as bigint); cast(<number> as double); cast(<number> as float); cast(<number> as decimal(6, 1));
        cast(<number> as decimal); try_cast(<number> as bigint); coalesce(<number>, <number>); nanvl(<number>, 0e0);
        greatest(<number>, <number>); least(<number>, <number>); nullif(<number>, <number>);
        if(<test>, <number>, <number>); case when <test> then <number> end; unix_timestamp(<time>);
        cast(timestamp(<time>) as long); months_between(<time>, <time>); timestampdiff(hour, <time>, <time>);
        timestampdiff(month, <time>, <time>); extract(second from <time>); try_divide(<number>, <number>)""",
    "text": r"""upper(<text>); lower(<text>); initcap(<text>); trim(<text>); ltrim(<text>); rtrim(<text>);
        trim(both 'a ' from <text>); substr(<text>, <int>); substring(<text>, <int>, <int>); left(<text>, <int>);
        right(<text>, <int>); lpad(<text>, <int>, <text>); rpad(<text>, 4); replace(<text>, <text>, <text>);
        translate(<text>, 'abX', '12'); repeat(<text>, <int>); reverse(<text>); concat(<text>, <text>);
        (<text> || <text>); concat_ws('-', <text>, <text>); substring_index(<text>, <text>, <int>);
        split_part(<text>, <text>, 2); split_part(<text>, 'X', -1); split(<text>, '[,X]')[<int>];
        regexp_extract(<text>, '(\\d+)'); regexp_extract(<text>, '([a-z])(\\d)?', 2);
        regexp_replace(<text>, '(\\w)\\s*', '$1.'); regexp_replace(<text>, '^0*', ''); string(<number>); string(<time>);
        string(<test>); coalesce(<text>, <text>); nvl2(<text>, <text>, <text>); md5(string(<text>)); chr(<int> + 64);
        date_format(<time>, 'yyyy-MM-dd HH:mm:ss.SSS'); date_format(<time>, 'EEE d MMM yy, h a');
        from_unixtime(<int>); array_join(<array>, '-'); case <text> when <text> then <text> else <text> end""",
    "time": """date(<time>); timestamp(<time>); to_date(<time>); to_timestamp(<time>); date_add(<time>, <int>);
        date_sub(<time>, <int>); add_months(<time>, <int>); last_day(<time>); trunc(<time>, 'MM');
        date_trunc('week', <time>); date_trunc('hour', <time>); (<time> + interval 1 day); (<time> - interval 2 hours);
        (<time> + interval '1' month); (date(<time>) + <int>); timestampadd(month, <int>, <time>);
        coalesce(<time>, <time>); greatest(date(<time>), ts); make_date(2024, <int>, <int>);
        timestamp_seconds(<int>); from_utc_timestamp(<time>, 'Europe/Paris')""",
    "test": r"""(<number> = <number>); (<number> < <number>); (<number> >= <number>); (<number> <=> <number>);
        (<text> = <text>); (<text> > <text>); (<text> != <number>); (<time> = <time>); (<time> < <time>);
        (<test> = <int>); (<test> = <text>); (<number> between <number> and <number>);
        (<time> not between <time> and <time>); (<number> in (<number>, <number>)); (<text> not in (<text>, <text>));
        (<time> in (<time>, <time>)); (<test> and <test>); (<test> or <test>); (not <test>); (<text> is null);
        (<test> is not true); (<number> is distinct from <number>); (<text> like '%a_'); (<text> like '%\\_%');
        (<text> not like <text>); (<text> ilike 'b%'); (<text> rlike '^\\d+$'); (<text> rlike '\\s|^.$');
        contains(<text>, <text>); startswith(<text>, <text>); endswith(<text>, <text>); isnan(<number>);
        boolean(<text>); boolean(<number>); array_contains(<array>, <int>); exists(<array>, e -> e > <int>);
        forall(<array>, e -> e > 0); (timestamp(<time>) - ts > interval 1 hour)""",
    "array": """array_distinct(<array>); sort_array(<array>); array_sort(<array>); reverse(<array>);
        concat(<array>, <array>); filter(<array>, e -> e > <int>); transform(<array>, e -> e + <int>)""",
}


def _choices(text):
    return [choice.strip() for choice in text.split(";")]


def _drawn(chance, form, depth):
    def part(match):
        source = FORMS if depth and chance.random() < 0.6 else LEAVES
        return _drawn(chance, chance.choice(_choices(source[match[1]])), max(depth - 1, 0))

    return re.sub(r"<([a-z]+)>", part, form)


def expressions(seed, depth):
    """One expression of each form, with parts that nest up to ``depth`` deep."""
    chance = random.Random(seed)
    return [_drawn(chance, form, depth) for forms in FORMS.values() for form in _choices(forms)]


_TYPES = ("boolean", "tinyint", "int", "bigint", "float", "double", "decimal(6,2)", "decimal(38,0)", "string")
# The engine must answer all of these, as Spark does.
EXPRESSIONS = [
    *(f"cast({column} as {kind})" for column in ("s", "num", "b", "y") for kind in _TYPES),
    *(f"cast({column} as {kind})" for column in ("x", "f", "dec", "wide") for kind in _TYPES if kind != "tinyint"),
    *(f"cast({column} as {kind})" for column in ("ds", "d", "ts") for kind in ("date", "timestamp", "string")),
    *_choices(
        r"""num = id; num > 2; num > 2.5; num = 1234567890123456789; id = '1234567890123456789'; id = x; f = 0.1;
        f = big; d = ds; ts > ds; d in ('2024-01-31', '2024-2-29'); ts in ('2024-01-31 10:00:00'); n in ('1', '02');
        try_cast(num as int); try_cast(x as int); try_cast(ds as date); round(x, 2); round(dec, 1); round(n, -1);
        dec / 3; dec / dec; n / 100.0; wide / 3; wide * wide; wide % 2; wide + id; n * 1.0 / big; 1 / n; dec div 0.5;
        s rlike '\d'; s rlike '\\d'; s rlike r'\d'; s like 'a\_b\%c'; s like 'a!_%' escape '!'; s like 'x\\\\y';
        s like any ('a%', '%b'); s not like all ('a%', '%b'); s = 'it\'s'; s = "a"; 'a' 'b'; '\u00e9\101\t';
        lines rlike '^a$'; lines rlike 'a.b'; lines rlike '(?s)a.b'; lines rlike 'a\\sb'; lines rlike 'a[\\s]b';
        s rlike '(?i)^bb'; s rlike '^\\p{L}+$'; s rlike '\\Qa.b\\E'; regexp_extract_all(s, '(\\d+)'); split(s, ',');
        upper(s); lower(s); initcap(s); reverse(s); length(s); substr(s, 2, 1); substr(s, -9, 8); trim(s); left(s, 1);
        to_date(iso, 'yyyy-MM-dd'); to_timestamp(s, 'dd/MM/yyyy HH:mm'); unix_timestamp(iso, 'yyyy-MM-dd');
        to_date(20240131, 'yyyyMMdd'); to_date('5 mar 2024', 'd MMM yyyy'); date_format(ts, "yyyy-MM-dd'T'HH");
        d - interval 1 day; d + interval 1 hour; ts - interval 1 year; d - d > interval 1 day; ts + n * interval 1 day;
        dateadd(day, 1, d); datediff(day, d, ts); unix_millis(ts); timestamp_millis(big); cast(big as timestamp);
        cast(y as timestamp); cast(ts as double); extract(yearofweek from d); extract(doy from ds);
        get_json_object(j, '$.a'); get_json_object(j, '$.a.b'); get_json_object(j, '$.a[1]'); json_array_length(j);
        get_json_object(j, '$[0]'); st.t + 1; st['a']; m.k; element_at(m, 'j'); map_keys(m); map_values(m); size(m);
        map_contains_key(m, 'k'); size(map_entries(m)); array_size(l); l = array(1, 2); ST.A;
        primary.n; `n`; concat_ws(s, l, n); sha1(s); sha2(s, 256); bit_length(s); btrim(s, 'a'); ltrim('a', s);
        log2(x); cbrt(y); acos(y); atan2(y, n); degrees(y); tan(y); mod(n, 2); n | 2; n ^ 3; equal_null(n, big);
        ifnull(s, n); isnull(l); isnotnull(st); - n * 2 % 3; not b = true; b or b and not b; -2147483648; n + null;
        if(n in (select big from primary), 1, 0); if(n not in (select st.a from primary where st.a > 0), 1, 0);
        1.0 * k / 3 > 0.333333;
        7L / 1.5; 1.50BD * 2; 3Y + 1S; 0.1F; 2D; cast(1e20 as int); cast(-1e20 as bigint); array_contains(l, m['k']);
        make_date(-1, n, 1); timestamp('2024-01-31 10:00:00+18:30'); get_json_object('[null]', '$[0]');
        timestampdiff(month, timestamp '2024-01-31 12:00:00', timestamp '2024-03-01 10:00:00');
        timestampdiff(month, timestamp '2024-03-31 10:00:00', timestamp '2024-02-29 12:00:00');
        lower(upper(s)); double(float(big)); bigint(double(id)); float(big) + 0; int(double(n)); string(float(n));
        round(6e-8, 2); cast('6e-8' as decimal(9, 6));
        (n = 1) is null; n + 4 div 2; n || 2 * 3; ts - interval 1 day + interval 2 hours; cast(dec as numeric(5, 1));
        k > (select avg(n) from primary); cast(l as array<string>); try_to_timestamp(ds)"""
    ),
]
_OF_ONE_COLUMN = ("sum", "avg", "min", "max", "stddev", "var_pop", "median", "skewness", "kurtosis", "count")
QUERIES = [
    *(f"select {', '.join(f'{f}({c})' for f in _OF_ONE_COLUMN)} from primary" for c in ("n", "y", "f", "dec", "st.t")),
    *(f"select {', '.join(f'{f}(n)' for f in _OF_ONE_COLUMN)} from primary where k < {rows}" for rows in range(5)),
    *_choices(
        """select sum(x), avg(x), min(x), max(x), count(distinct x), avg(wide), sum(wide), max(s), min(ts) from primary;
        select count(*), count(n, s), count(distinct n, b), count_if(b), count(*) filter (where n > 1) from primary;
        select count_if(b), bool_and(b), any(b), size(collect_list(n)), count(1) from primary where k < 0;
        select sum(distinct n), avg(distinct dec), every(b), some(b), sort_array(collect_set(n)) from primary;
        select corr(n, y), corr(n, 1), covar_pop(n, y), covar_samp(n, y), percentile(y, 0.3) from primary;
        select max_by(s, k), min_by(n, k), percentile_approx(n, 0.5), approx_percentile(y, 0.9) from primary;
        select count(n) / count(*), count(n) * 1.0 / count(*), 100.0 * sum(dec) / sum(n) from primary;
        select round(avg(y), 2), cast(max(num) as int), datediff(max(d), min(ds)), max(iso) > min(d) from primary;
        select b, count(*) as c from primary group by b having c > 1 and max(n) > '2';
        select n % 2 as n, count(*) from primary group by n; select n % 2 as odd, sum(y) from primary group by odd;
        select b, sum(n) as n from primary group by 1 having n > 150; select b, count(*) from primary group by all;
        select b, sum(n) as t from primary group by b having sum(n) > 150 order by t desc limit 1;
        select date(ds), upper(substr(s, n)), count(*) from primary group by date(ds), upper(substr(s, n));
        select year(timestamp(trim(lower(ds)))), count(*) from primary group by 1;
        select b, st.a, count(*) from primary group by rollup(b, st.a);
        select count(*) from primary having count(*) > 1; select n + 1 as n from primary group by n having n > 24;
        select n + 1 as n, count(*) from primary group by n + 1 having n > 25;
        select max(k) as k from primary group by b having k > 33 and min(k) >= 0;
        select percentile_cont(0.25) within group (order by n), mode(k div 30), count(distinct (n, b)) from primary;
        select b, count(*) from primary group by b with cube;
        select distinct b, st.a from primary; select k from primary order by x desc, k limit 5;
        select k from primary order by n, k limit 5 offset 1; select -k as k from primary order by k limit 2;
        select k from primary order by s nulls last, 1 limit 9; select n + 1 as p, p * 2 from primary;
        select count(*) from primary a join primary b on a.num = b.id;
        select count(*), count(b.k) from primary a left join primary b on a.ds = b.d;
        select count(*) from primary a left anti join primary b on a.n = b.big;
        select a.k from primary a left semi join primary b on a.n = b.st.t;
        select * from (select n, k from primary) a full join (select big as n, y from primary) b using (n);
        select n, a.n, b.n from (select n from primary) a right join (select 99 as n) b using (n);
        select count(*) from (select n, b from primary) natural join (select n, s from primary);
        select count(*) from primary a, primary b where a.k < b.n; select a.* from (select k, s from primary) a;
        select count(*) from primary a where exists (select 1 from primary b where b.k = a.n and b.b);
        select count(*) from primary where n not in (select big from primary);
        select count(*) from primary where num in (select n from primary);
        select count(*) from primary where (n, b) in (select k, b from primary);
        select (select max(b.k) from primary b where b.n = a.n) from primary a;
        with t as (select num as v from primary), u(w) as (select v from t where v > 2) select count(w) from u;
        with primary as (select 1 as k) select count(*) from primary;
        select n from primary union select num from primary; select dec from primary union all select n from primary;
        select n from primary except select big from primary; select n from primary intersect all select k from primary;
        select 1 as v union (select 2 intersect select 3);
        select k from primary union select 99 order by k desc limit 2;
        select * from values (1, 'a'), (2.5, null) t(p, q); select col1 from values (1), (2); select 1 + 1;
        select k, v from primary lateral view explode(l) t as v; select k, explode(l) from primary;
        select k, t.v from primary lateral view outer explode(l) t as v;
        select p, v from primary lateral view posexplode(l) t as p, v;
        select key, value from primary lateral view explode(m) t;
        select k, row_number() over (partition by b order by n, k), rank() over (order by x desc) from primary;
        select k, lag(n) over w, lead(n, 2, 0) over w, ntile(4) over w from primary window w as (order by k);
        select k, sum(n) over (order by k rows between 1 preceding and current row), avg(dec) over () from primary;
        select k, last(n, true) over (order by k), first(n) over (order by k), sum(k) over (order by n) from primary;
        select k, last_value(n) ignore nulls over (order by k), cume_dist() over (order by n) from primary"""
    ),
]
