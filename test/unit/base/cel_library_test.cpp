#include <catch2/catch.hpp>

#include "test/support/cel_rows.h"

namespace berth::test::cel_library_test {
namespace {

TEST_CASE("CEL's strings count in code points") {
  const CelRow row = GENERATE(values<CelRow>({
      {"[size('año'), size(b'año'), 'año'.charAt(1), 'año'.substring(2), 'año'.reverse()]", "[3, 4, ñ, o, oña]"},
      {"['ñaña'.indexOf('a'), 'ñaña'.indexOf('a', 2), 'ñaña'.lastIndexOf('ñ'), 'ña'.indexOf('a', 9)]", "[1, 3, 2, -1]"},
      {"'año'.substring(1, 4)", "index out of range: 4"},
      {R"(['Año'.upperAscii(), 'AÑO'.lowerAscii(), '\u2003 a b\n'.trim()])", "[AñO, aÑo, a b]"},
      {"['a-b-c'.split('-', 2), 'año'.split(''), 'a'.split('-', 0)]", "[[a, b-c], [a, ñ, o], []]"},
      {"['a-b-c'.replace('-', '+', 1), 'añ'.replace('', '.'), ['a', 'b'].join('/')]", "[a+b-c, .a.ñ., a/b]"},
      {"['h100'.startsWith('h'), 'h100'.endsWith('h'), 'h100'.contains('10')]", "[true, false, true]"},
      {R"(strings.quote('a"\n'))", R"("a\"\n")"},
      {"'%d%% %.1f %e %x %X %o %b'.format([5, 0.26, 1500.0, 255, 'z', 8, 5u])", "5% 0.3 1.500000e+03 ff 7A 10 101"},
      {"'%d'.format(['5'])", "%d cannot format this string"},
      {"'%s %s'.format([1])", "too few arguments for the format '%s %s'"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("a pattern is RE2's, and is not anchored") {
  const CelRow row = GENERATE(values<CelRow>({
      {"['tesla-t4'.matches('t[0-9]'), 'tesla-t4'.matches('^t[0-9]'), matches('T4', '(?i)' + 't')]",
       "[true, false, true]"},
      {"['1g.10gb'.find('[0-9]+gb'), 'x'.find('y') == '']", "[10gb, true]"},
      {"['1g.10gb'.findAll('[0-9]+'), '1g.10gb'.findAll('[0-9]+', 1)]", "[[1, 10], [1]]"},
      {"'ñ1b'.findAll('[0-9]*') == ['', '1', '']", "true"},
      {"'a'.matches('(' + 'a')", "invalid pattern '(a': missing ): (a"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("lists are searched, ordered and reshaped") {
  const CelRow row = GENERATE(values<CelRow>({
      {"[[4, 1, 9].sum(), [4, 1, 9].min(), ['b', 'c'].max(), [].sum(), [1, 1, 2].isSorted()]", "[14, 1, c, 0, true]"},
      {"[].max()", "max() of an empty list"},
      {"[[7, 8, 7].indexOf(7), [7, 8, 7].lastIndexOf(7), [7].indexOf(9)]", "[0, 2, -1]"},
      {"[[3, 1, 2].sort(), ['bb', 'c', 'aa'].sortBy(s, size(s))]", "[[1, 2, 3], [c, bb, aa]]"},
      {"[1, 'a'].sort()", "cannot sort int with string"},
      {"[[1, [2, [3]]].flatten(), [1, [2, [3]]].flatten(2), [2, 1, 2.0].distinct()]",
       "[[1, 2, [3]], [1, 2, 3], [2, 1]]"},
      {"lists.range(5).slice(1, 3).reverse()", "[2, 1]"},
      {"[1].slice(0, 2)", "invalid range: 0 to 2"},
      {"[sets.contains([1, 2], [2]), sets.intersects([1], [2]), sets.equivalent([1, 1], [1u])]", "[true, false, true]"},
      {"[[1, 2].includes(2), 'ab'.includes('a')]", "[true, false]"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("quantities and versions compare by their methods") {
  const CelRow row = GENERATE(values<CelRow>({
      {"[quantity('1Gi').compareTo(quantity('1G')), quantity('1m').isLessThan(quantity('1')), sign(quantity('-2'))]",
       "[1, true, -1]"},
      {"quantity('2k').add(5).sub(quantity('1k')).asInteger()", "1005"},
      {"[quantity('250m').isInteger(), quantity('250m').asApproximateFloat(), isQuantity('1GB')]",
       "[false, 0.25, false]"},
      {"quantity('250m').asInteger()", "the quantity 250m is no integer"},
      {"[semver('4.5.6').major(), semver('4.5.6').minor(), semver('4.5.6').patch()]", "[4, 5, 6]"},
      {"semver('1.10.0').isGreaterThan(semver('1.9.0')) && semver('1.0.0+a') == semver('1.0.0+b')", "true"},
      {"['', '-rc.10', '-rc.9', '-rc', '-7'].map(s, semver('1.0.0' + s).compareTo(semver('1.0.0-rc.9')))",
       "[1, 1, 0, -1, -1]"},
      {"['1.2', 'v1.2.3', '1.02.3', '1.2.3-', '1.2.3-01', '1.2.3+', '1.2.3.4'].filter(s, isSemver(s))", "[]"},
      {"semver('v01.2', true) == semver('1.2.0') && !isSemver('1.2-rc', true)", "true"},
      {"semver('12.4')", "invalid version: '12.4'"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("timestamps and durations are exact to the nanosecond") {
  const CelRow row = GENERATE(values<CelRow>({
      {"timestamp('2024-03-01T00:30:00.000000001+01:00') + duration('1ns')", "2024-02-29T23:30:00.000000002Z"},
      {"timestamp(0) - timestamp('1970-01-01T00:01:00.5Z')", "-60.5s"},
      {"int(timestamp('1969-12-31T23:59:59.5Z'))", "-1"},
      {"cel.bind(t, timestamp('2024-12-31T23:00:00Z'), [t.getMonth(), t.getDayOfYear(), t.getFullYear('+02:00')])",
       "[11, 365, 2025]"},
      {"[duration('90m').getHours(), duration('1.5s').getMilliseconds()]", "[1, 1500]"},
      {"timestamp('9999-12-31T23:30:00-01:00')", "timestamp out of range"},
      {"duration('2000000h') + duration('2000000h')", "duration out of range"},
      {"timestamp(0).getHours('Europe/Oslo')",
       "unsupported time zone 'Europe/Oslo': use UTC or an offset such as -08:00"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("addresses and URLs are read as Kubernetes reads them") {
  const CelRow row = GENERATE(values<CelRow>({
      {R"(['10.0.0.01', '::ffff:1.2.3.4', 'fe80::1%eth0', '1.2.3', '1.2.3.4\x00'].filter(s, isIP(s)))", "[]"},
      {"[ip('2001:DB8:0::1'), ip('::1.2.3.4'), ip('::1').family(), ip.isCanonical('::A')]",
       "[2001:db8::1, ::102:304, 6, false]"},
      {"['10.0.0.1', '127.0.0.2', '169.254.0.1', '255.255.255.255', 'ff02::1', '::'].filter(s, "
       "ip(s).isGlobalUnicast())",
       "[10.0.0.1]"},
      {"[cidr('10.200.2.3/9').masked(), cidr('10.200.2.3/9').ip(), cidr('::/0').prefixLength()]",
       "[10.128.0.0/9, 10.200.2.3, 0]"},
      {"['10.0.0.0/7', '10.1.0.0/16', '::/16'].map(s, cidr('10.0.0.0/8').containsCIDR(s))", "[false, true, false]"},
      {"[cidr('10.0.0.0/8').containsIP('11.0.0.0'), isCIDR('10.0.0.0/33'), isCIDR('10.0.0.0')]",
       "[false, false, false]"},
      {"cel.bind(u, url('HTTP://me@[::1]:80/a b'), [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), "
       "u.getEscapedPath()])",
       "[http, [::1]:80, ::1, 80, /a%20b]"},
      {"[isURL('//a b'), url('//a/b').getHost()]", "[true, a]"},
      {"url('/?a=1&b&a=x+%79#c').getQuery()", "{a: [1, x y], b: []}"},
      {"['', 'a/b', 'http://a:b/', 'http://a b/', '/%zz'].filter(s, isURL(s))", "[]"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

TEST_CASE("a named format lists the problems of a text") {
  const CelRow row = GENERATE(values<CelRow>({
      {"['a-1', '1a', 'a-', 'A', 'a.b'].filter(s, !format.dns1123Label().validate(s).hasValue())", "[a-1, 1a]"},
      {"['a-', '1-a'].filter(s, !format.dns1035LabelPrefix().validate(s).hasValue())", "[a-]"},
      {"['a.io/B_c', 'A/b', 'a/b/c', ''].filter(s, !format.qualifiedName().validate(s).hasValue())", "[a.io/B_c]"},
      {"format.named('date').value().validate('2023-02-29').value()", "[is no valid date]"},
      {"format.named('colour').hasValue()", "false"},
  }));
  CAPTURE(row.expression);
  CHECK(cel_outcome(row.expression) == row.want);
}

}  // namespace
}  // namespace berth::test::cel_library_test
