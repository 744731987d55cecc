"""The calls that generated queries make. To have a function tested, add a line.

A line has the kinds of its result, then SQL in this notation:

    <n>      an argument of this kind, named as in `kinds.py`
    <T>      one of the result's kind
    <int>    an `<a>` that is cast to `integer`
    <=>      the only argument, once more
    [x|y]    one of these words. SQL's own brackets, and a bar within these, are `⟦⟧` and `¦`
    ! 22012  the SQLSTATEs of a call that fails for some values
"""

import re
from dataclasses import dataclass

from tests.fuzz.kinds import KINDS, Kind

AGAIN = "<=>"

_ANY = ",".join(KINDS)
_ORDERED = "a,big,mid,low,n,m,f,dbl,r,s,d,tm,ts,tz,i,span,e,ints,texts,bin,ip,ttz,ci"
_PRINTED = (
    "[a|big|mid|low|n|m|f|dbl|r|s|ch|bin|p|d|tm|ts|tz|i|span|u|e|j|ints|texts"
    "|ip|bits|ttz|ir|nr|hs|pr]"
)
_KEYS = "[a|big|m|s|p|d|u|e|ints]"
_ZONE = "'[UTC|America/New_York|Asia/Kolkata|Europe/London|Australia/Lord_Howe]'"
_UNIT = "[year|quarter|month|week|day|hour|minute|second]"
_DATE_FIELD = "[year|quarter|month|week|day|dow|isodow|doy|isoyear|decade|century|epoch]"
_PATTERN = "'[a%|%a|%b%|_|a_%|%é%|%a%b%|%\\%|__|%|%bytes_|%x_|%日_語]'"
_KEY = "'[a|a|b|k|é]'"

_SCALARS = rf"""
{_ANY}  [greatest|least](<T>, <T>)
{_ANY}  case <a> when 1 then <T> when <a> then <T> end

a  (<a> [+|-] <a>)
a  (<a> [+|-] <a>)
a  (<a> % 10 * (<a> % 10))
a  (<a> [/|%] nullif(<a>, 0))
a  (<a> [&|#] <a>)
a  [abs|-|~](<a>)
a  (<big> % [7|10|-1])
a  [length|octet_length|char_length](<[s|ch]>)
a  (ascii(<s>) % 100)
a  strpos(<s>, <s>)
a  length(<bin>)
a  <p>::int
a  cardinality(<[ints|texts]>)
a  array_[length|lower|upper](<[ints|texts]>, 1)
a  (<ints>)⟦<int>⟧
a  array_position(<ints>, <int>)
a  num_nulls(<{_PRINTED}>, <{_PRINTED}>)
a  [scale|min_scale](<[n|m]>)
a  case when <a> <> 0 then 6 / <=> end
a  case when <s> ~ '^\d\d?$' then <=>::int end
a  case jsonb_typeof(<j>) when 'array' then jsonb_array_length(<=>) end
a  case when <[big|mid|f|m]> between -9 and 9 then <=>::int end
a  case when isfinite(<d>) then (<=> - date '2000-01-01') % 7 end
mid  <[a|low]>::int
mid,low  (<T> [&|#] <T>)
mid,low  (~<T>)
big  (<[mid|low]>::bigint [+|-|*] <[mid|low]>)
big  <[a|mid|low]>::bigint
dbl  case when <[dbl|f]> > 0 then ln(<=>) end
i  case when isfinite(<[ts|tz]>) then <=> - '2024-03-01' end
big  (<big> [/|%] [2|10|4294967296])
big  (<big> [&|#] <big>)
big  (<big> [>>|<<] [1|31|63])
n  (<n> [+|-|*] <[n|m|a|big]>)
n  (<[n|m]> / nullif(<[n|m|a|big]>, 0))
n  (<n> % nullif(<[n|m|a]>, 0))
n  [abs|-|sign|ceil|floor|round|trunc|trim_scale](<n>)
n  [round|trunc](<n>, [-1|0|1|2|5])
n  <[a|big|m|f|r]>::numeric
n  extract({_DATE_FIELD} from <[d|ts|tz]>)
n  extract([hour|minute|second|milliseconds|epoch] from <[tm|ts|tz|i]>)
n  extract([year|month|day] from <[i|span]>)
m  (<m> [+|-] <[m|a]>)
m  (<m> * (1 - <m>))
m  (<m> / [3|100|7.0|0.25])
m  [round|trunc](<m>, [-1|0|1|3])
m  <a>::numeric(12, 3)
f  (<f> [+|-] <[f|a]>)
f  (<f> * [2|0.5|0|-1])
f  [abs|-|ceil|floor|round|trunc|sign](<f>)
f  <a>::float8
dbl  <[big|m|r|f]>::float8
dbl  (<f> [*|/] [0.1|3|7e10]::float8)
dbl  (<f> / nullif(<f>, 0))
dbl  [abs|-|ceil|floor|round|trunc](<dbl>)
dbl  [sind|cosd](<a> * 15 + <a>)
dbl  sqrt(abs(<[dbl|f]>))
dbl  date_part('{_DATE_FIELD}', <[ts|tz]>)
r  <[a|big|f]>::float4
r  [abs|-](<r>)

s  (<s> || <[s|s|ch|a]>)
s  <{_PRINTED}>::text
s  [upper|lower|initcap|reverse|md5|btrim|ltrim|rtrim|quote_literal](<s>)
s  [left|right](<s>, <int>)
s  substr(<s>, <int>, [0|1|2|13])
s  substr(<s>, <int>)
s  [lpad|rpad](<s>, <int> % 20, <s>)
s  [btrim|ltrim|rtrim](<s>, <s>)
s  [replace|translate](<s>, <s>, '[|é|xy]')
s  split_part(<s>, '[,|a| |]', [1|2|-1])
s  repeat(<s>, <int> % 3)
s  concat(<{_PRINTED}>, <{_PRINTED}>)
s  concat_ws(<s>, <s>, <{_PRINTED}>)
s  format('[%s|%L|%4s|%-3L]%%%1$s', <{_PRINTED}>)
s  quote_[literal|nullable](<{_PRINTED}>)
s  <s>::varchar(2)
s  regexp_replace(<s>, '[a+|^.|\s|(.)\1|\d*$]', '-', '[g|i|]')
s  substring(<s> from '[a.|(\w)b|\d+]')
s  to_char(<[d|ts|tz]>, '[YYYY-MM|IYYY-IW|Dy DD Mon|HH24:MI:SS|HH24 TZ|OF TZH:TZM]')
s  encode(<bin>, '[hex|base64|escape]')
s  (<j> ->> [{_KEY}|0|-1])
s  (<j> ->> <s>)
s  (<j> #>> <texts>)
s  (<j>::json [->>|->] {_KEY})::text
s  jsonb_typeof(<j>)
s  json_build_object('k', <{_PRINTED}>)::text
s  json_object('k': <{_PRINTED}>)::text
s  json_array(<{_PRINTED}>, <[a|s|j]> [|null on null])::text
s  row(<{_PRINTED}>, <{_PRINTED}>)::text
s  array⟦<{_PRINTED}>⟧::text
s  array_to_string(<[ints|texts]>, ',', [null|'*'])
s  (<texts>)⟦<int>⟧
ch  <s>::char(3)
bin  (<bin> || <bin>)
bin  substr(<bin>, <int>, 2)
bin  convert_to(<s>, 'UTF8')
bin  sha256(<bin>)
u  md5(<s>)::uuid

d  (<d> [+|-] <int>)
d  <[ts|tz]>::date
tm  (<tm> [+|-] <i>)
tm  <[ts|tz]>::time
ts,tz  (<T> [+|-] <i>)
ts,tz  date_trunc('{_UNIT}', <T>)
ts,tz  date_bin('[15 min|1 day|7 hours]', <T>, '2001-02-03')
ts  (<d> + <[tm|i]>)
ts  <[d|tz]>::timestamp
ts  (<tz> at time zone {_ZONE})
tz  <[d|ts]>::timestamptz
tz  date_[add|subtract](<tz>, <i>, {_ZONE})
tz  (<ts> at time zone {_ZONE})
tz  date_trunc('{_UNIT}', <tz>, {_ZONE})
i  (<i> [+|-] <i>)
i  (<a> * interval '[12 hours|1 day|1 mon]')
i  (<i> [*|/] [2|0.5|-4])
i  (<tm> - <tm>)
i  [-|justify_hours|justify_days](<i>)

j  (<j> -> [{_KEY}|0|1|-1])
j  (<j> #> <texts>)
j  (<j> || <j>)
j  to_jsonb(<[a|big|s|p|d|ts|tz|u|e|ints|texts]>)
j  jsonb_build_object('a', <[a|s|j|p]>, '[a|b]', <[a|s|j|ints]>)
j  jsonb_build_array(<[a|s|j]>, <[a|s|j]>)
j  jsonb_strip_nulls(<j>)
ints  array⟦<int>, <int>⟧
ints  (<ints> || <[ints|int]>)
ints  array_remove(<ints>, <int>)
ints  array_positions(<ints>, <int>)
ints  array_replace(<ints>, <int>, <int>)
ints,texts  (<T>)⟦<int>:[2|3|]⟧
ints,texts  array_[sort|reverse](<T>)
texts  array⟦<s>::text, <s>⟧
texts  (<texts> || <texts>)
texts  string_to_array(<s>, '[,|a| |]')

p  (<[s|ch]> [like|not like|ilike] {_PATTERN})
p  (<s> like replace(<s>, '\', '') || '%')
p  (<s> [~|~*|!~] '[^a|b$|\d+|^.$|a.*b|^\w*$]')
p  starts_with(<s>, <s>)
p  (<j> [@>|<@] <j>)
p  (<j> ? <s>)
p  (<j> ?[&|¦] <texts>)
p  (<ints> [@>|<@|&&] <ints>)
p  (<texts> [@>|<@|&&] <texts>)
p  (<a> [=|<>|<] [any|all] (<ints>::int⟦⟧))
p  (<s> [=|<>] [any|all] (<texts>::text⟦⟧))
p  ((<tz>, <[tz|i]>) overlaps (<tz>, <[tz|i]>))
p  ((<tm>, <[tm|i]>) overlaps (<tm>, <tm>))
p  isfinite(<[d|ts|tz|span]>)
p  ((<a>, <s>) [<|<=|=|<>|is distinct from] (<a>, <s>))
p  ((<a>, <{_KEYS}>) is [null|not null])

sv  [upper|lower|reverse](<sv>)::swedish
sv  (<sv> || <sv>)::swedish
nd  (<nd> || <nd>)::caseless
ci  <s>::citext
s  (<[sv|nd|ci]>::text collate "default")
a  [length|octet_length](<[sv|nd|ci|bits]>)
a  strpos(<sv>, <sv>)
p  (<[sv|nd|ci]> [like|not like] {_PATTERN})
p  (<nd> = any (array⟦<nd>, <nd>⟧))
p  (array⟦<sv>::text⟧ [<|>=] array⟦<sv>::text⟧)
p  (array⟦<nd>::text⟧ [=|<|@>] array⟦<nd>::text⟧)
ip  set_masklen(<ip>, [0|8|24])
a  [masklen|family](<ip>)
ip  [network|broadcast](<ip>)::inet
ip  <ip>::text::inet
s  [host|abbrev](<ip>)
mid  hashtext(<s>)
s  [to_hex|to_oct](<[mid|big]>)
big  ('x' || md5(<s>))::bit([7|60|64])::bigint
s  to_char(<[f|r]>, '[9990.0|FM990.999]')
s  to_char(<i>, 'DD HH24:MI:SS')
p  (<ip> [<<|<<=|>>|&&] <ip>)
bits  (<bits> || <bits>)
ttz  (<ttz> [+|-] <i>)
tm  <ttz>::time
ir,nr  (<T> * <T>)
ir,nr  range_merge(<T>, <T>)
a  [lower|upper](<ir>)
p  (<ir> [@>|<@|&&|<<|&<|-¦-] <ir>)
p  (<nr> [@>|<@|&&|>>|&>|-¦-] <nr>)
p  (<ir> @> coalesce(<int>, 1))
p  (coalesce(<[n|m]>, 1) <@ <nr>)
p  [isempty|lower_inc|upper_inf](<[ir|nr]>)
hs  (<hs> [-|¦¦] <hs>)
s  (<hs> -> {_KEY})
p  (<hs> ? <s>)
pr  coalesce(row(trim_scale(<n>), <s>)::pair)
n  (<pr>).n
s  (<pr>).s
p  (<j> @? '[$.a|$.b.a|strict $.k|$⟦*⟧ ? (@ > 1)|$.a ? (@ == "a")]')
s  json_value(<j>, '[$.a|$.b.a|$⟦0⟧]')

big  (<big> [+|-|*] <[big|a]>)  ! 22003
big  (<big> [/|%] <[big|a]>)  ! 22003 22012
big  [abs|-](<big>)  ! 22003
mid,low  (<T> [+|-|*|/|%] <[T|low]>)  ! 22003 22012
mid,low  [abs|-](<T>)  ! 22003
big  <[big|mid]>::[int|smallint]  ! 22003
big  <[dbl|r|f|m]>::[smallint|int|bigint]  ! 22003
big  <n>::[smallint|int|bigint]  ! 22003 0A000
big  <s>::[int|bigint]  ! 22003 22P02
big  (<j> ->> {_KEY})::int  ! 22003 22P02
big  [gcd|lcm](<big>, <big>)  ! 22003
a  (<a> [/|%] <a>)  ! 22012
a  (<d> - <d>)  ! 22008
a  jsonb_array_length(<j>)  ! 22023
a  width_bucket(<[m|f]>, 0, 10, <int>)  ! 2201G
n  (<[n|m]> [/|%] <[n|m|a]>)  ! 22012
n  <[n|m|big|dbl]>::numeric([4, 2|18, 0|20, 10|38, 2|3, -2])  ! 22003
n  <dbl>::numeric  ! 22003
n  [sqrt|ln|log](<[n|m]>)  ! 2201E 2201F
n  power(<m>, [2|-1|0.5])  ! 2201F
n  <[s|j]>::numeric  ! 22P02 22023
dbl  (<dbl> [+|-|*|/] <[dbl|f|r|big]>)  ! 22003 22012
dbl  [sqrt|ln|exp](<[dbl|f]>)  ! 2201E 2201F 22003
dbl  <[s|n]>::float8  ! 22P02 22003
r  (<r> [+|-|*|/] <r>)  ! 22003 22012
r  <[dbl|n]>::float4  ! 22003
s  substr(<s>, <int>, <int>)  ! 22011
s  chr(<int>)  ! 54000 22023
s  convert_from(<bin>, 'UTF8')  ! 22021
p  <[s|j]>::bool  ! 22P02 22023
p  (<s> like <s>)  ! 22025
e  <s>::mood  ! 22P02
j  <s>::jsonb  ! 22P02
j  (<j> - [{_KEY}|0])  ! 22023
j  jsonb_set(<j>, <texts>, <j>)  ! 22023 22004 22P02
d  make_date(2024, <int>, <int>)  ! 22008
ts,tz  (<T> [+|-] <span>)  ! 22008
i  (<ts> - <ts>)  ! 22008
i  (<tz> - <tz>)  ! 22008
i  age(<ts>, <ts>)  ! 22008
span  (<span> [+|-] <[span|i]>)  ! 22008
span  (<[span|i]> [*|/] <[f|a]>)  ! 22008 22012
"""

# `(<T>)` may get DISTINCT. A call with `order by *` gets keys that leave no tie between its values.
_AGGREGATES = f"""
{_ORDERED}  [min|max](<T>)
a  count(*)
a  count(*)
a  count(<{_PRINTED}>)
a  count(distinct (<{_KEYS}>, <[a|n|f|i|ch|j]>))
a  sum(<a>)::bigint
a,big  bit_[and|or|xor](<T>)
a  regr_count(<f>, <a>)
n  [sum|avg](<[n|n|m|big]>)
n  avg(<[a|mid|low]>)
big  sum(<[mid|low]>)
n  [stddev|stddev_pop|variance|var_pop](<[a|m|big]>)
m,f,i  sum(<T>)
m  round(([stddev|var_pop](<f>) + pi())::numeric, 5)
m  round(([corr|covar_pop|covar_samp|regr_slope|regr_intercept](<[f|a]>, <a>) + pi())::numeric, 5)
dbl  avg(<f>)
i  avg(<i>)
p  [bool_and|bool_or|every](<p>)
s  string_agg(<s>, '[,||é]' order by *)
s  json_agg(<{_PRINTED}> order by *)::text
bin  string_agg(<bin>, 'x' order by *)
ints  array_agg(<int> order by *)
texts  array_agg(<[big|n|dbl|s|p|d|tz|i|u|e|j]> order by *)::text⟦⟧
s  array_agg(array⟦<[a|s|d]>⟧ order by *)::text
j  jsonb_agg(<[a|s|j|p|tz]> order by *)
a,big,n,m,s,d,tz,u,e  percentile_disc([0|0.25|0.5|0.9|1]) within group (order by <T> [|desc])
a,n,s,d,e,p  mode() within group (order by <T>)
f  percentile_cont([0|0.25|0.5|1]) within group (order by <[a|f]> [|desc])
i  percentile_cont([0.25|0.5]) within group (order by justify_interval(<i>))
s  percentile_[cont|disc](array⟦0.75, null, 0.5⟧) within group (order by <a>)::text
a  [rank|dense_rank](1) within group (order by <a> [|desc|nulls first])
dbl  [percent_rank|cume_dist](1) within group (order by <a>)
"""

_PEER_WINDOWS = """
a  [rank|dense_rank]()
dbl  [percent_rank|cume_dist]()
"""

_ROW_WINDOWS = f"""
a  row_number()
a  ntile([1|2|3|50])
{_ANY}  [lag|lead](<T>)
{_ANY}  [lag|lead](<T>, [0|2|-1|<int>], <T>)
{_ANY}  [first|last]_value(<T>)
{_ANY}  nth_value(<T>, [1|2|5])
ints  array_agg(<int>)
s  string_agg(<s>, ',')
"""

# These stand in FROM. Their columns have the kinds on the left, in that order.
_SETS = """
a  generate_series([0|1], <int> % 4)
a  generate_series(<int> % 5, 0, -2)
a  unnest(<ints>)
a,a  unnest(<ints>) with ordinality
a,s  unnest(<ints>, <texts>)
s,a  rows from (string_to_table(<s>, ','), generate_subscripts(<ints>, 1))
s  unnest(<texts>)
s,a  string_to_table(<s>, '[,|a]') with ordinality
a  generate_subscripts(<[ints|texts]>, 1)
j,a  jsonb_array_elements(jsonb_build_array() || <j>) with ordinality
s  jsonb_array_elements_text(jsonb_build_array() || <j>)
j  jsonb_path_query(<j>, '[$.a|$.k⟦*⟧|$⟦*⟧ ? (@ > 1)|$.*]')
s,j  jsonb_each(jsonb_build_object('a', <j>, 'b', <a>))
s,s  jsonb_each_text(jsonb_build_object('a', <j>, 'b', <s>))
"""

_CHOICE = re.compile(r"\[([^][]*)]")
_HOLE = re.compile(r"<(\w+)>")
_SPELLED_OTHERWISE = str.maketrans("⟦⟧¦", "[]|")


@dataclass(frozen=True)
class Call:
    results: tuple[Kind, ...]
    text: str
    fails: tuple[str, ...]

    def spelled(self, random, result=None):
        """A template with a `{}` for each argument, and the kinds of those."""
        text, count, kinds = self.text, 1, []
        while count:
            text, count = _CHOICE.subn(lambda it: random.choice(it[1].split("|")), text)

        def hole(match):
            kinds.append({"T": result, "int": KINDS["a"], **KINDS}[match[1]])
            return "{}::int" if match[1] == "int" else "{}"

        return _HOLE.sub(hole, text).translate(_SPELLED_OTHERWISE), kinds


def _calls(lines):
    def call(line):
        results, text, *fails = re.split(r"  (?:! )?", line)
        kinds = tuple(KINDS[each] for each in results.split(","))
        return Call(kinds, text, tuple(" ".join(fails).split()))

    return [call(line) for line in lines.splitlines() if line]


def _by_result(calls):
    return {kind: [each for each in calls if kind in each.results] for kind in KINDS.values()}


TOTAL = _by_result([each for each in _calls(_SCALARS) if not each.fails])
FAILING = [each for each in _calls(_SCALARS) if each.fails]
AGGREGATES = _by_result(_calls(_AGGREGATES))
PEER_WINDOWS = _by_result(_calls(_PEER_WINDOWS))
"""Their values are the same for rows that tie."""
ROW_WINDOWS = _by_result(_calls(_ROW_WINDOWS))
SETS = _calls(_SETS)
