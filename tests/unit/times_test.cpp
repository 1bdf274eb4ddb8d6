#include "value/time/times.hpp"

#include <cctz/time_zone.h>
#include <doctest/doctest.h>

#include <random>
#include <string>

#include "mapfold/error.hpp"
#include "value/time/date_text.hpp"
#include "value/time/dates.hpp"

using namespace mapfold;

namespace {

std::string shown(std::optional<int64_t> millis) { return millis ? formatIsoDate(*millis) : "none"; }

std::string byFormat(std::string_view text, std::string_view format) {
  return shown(TimeFormat(format, TimeFormat::Dialect::Posix).read(text, {}));
}

}  // namespace

TEST_CASE("times are read as programs write them") {
  const TimeZone paris("Europe/Paris");
  for (const char* text : {"2024-03-01T23:30:00Z",
                           "2024-03-01 23:30:00+00",
                           "20240301T233000Z",
                           "2024-03-02 00:30",
                           "2024-03-01 23:30:00.000000000 +0000 UTC m=+0.001",
                           "2024-03-02 05:00:00 +0530 +0530",
                           "2024-03-02T00:30+01:00[Europe/Paris]",
                           "2024-03-01 23:30:00 UTC",
                           "2024-03-01 15:30:00 PST",
                           "2024/03/02 00:30:00",
                           "2024-3-2 12:30 AM",
                           "Fri, 01 Mar 2024 23:30:00 GMT",
                           "Fri, 1 Mar 2024 17:30 CST",
                           "1 Mar 2024 18:30:00 -0500 (EST)",
                           "Friday, 01-Mar-24 23:30:00 GMT",
                           "Sat Mar  2 00:30:00 2024",
                           "Fri Mar 01 23:30:00 +0000 2024",
                           "Sat Mar 02 00:30:00 CET 2024",
                           "Sat Mar 02 2024 00:30:00 GMT+0100 (Central European Standard Time)",
                           "01/Mar/2024:18:30:00 -0500",
                           "[01/Mar/2024:18:30:00 -0500]",
                           "March 2nd, 2024 12:30:00 AM",
                           "/Date(1709335800000)/",
                           "/Date(1709335800000+0200)/"}) {
    CAPTURE(text);
    CHECK(shown(parseTime(text, paris)) == "2024-03-01T23:30:00Z");
  }
}

TEST_CASE("text with two meanings or none is no time") {
  for (const char* text :
       {"", "03/04/2024", "01.03.2024", "1709335800", "2024-02-30", "Mar  1 23:30:00", "01-Mar-24",
        "2024-03-01 23:30:00 IST", "Fri Mar 01 23:30:00 CST 2024", "Mon, 01 Mar 2024 23:30:00 GMT",
        "2024-03-01 13:30 PM", "2024-03-01T23:30:00Z and more", "May I have 2024", "1.2.3.4", "2017-07-04T11:56.02",
        "2017-07-04 11.5", "20170704T1156,5Z", "Jul 2017 11:56.02", "/Date()/"}) {
    CAPTURE(text);
    CHECK(shown(parseTime(text, {})) == "none");
    CHECK(shown(parseIsoDate(text)) == "none");
  }
}

TEST_CASE("a format must fit the whole text") {
  CHECK(byFormat("3/4/2024 1:05 PM", "%d/%m/%Y %I:%M %p") == "2024-04-03T13:05:00Z");
  CHECK(byFormat("24-060 10:00:01.5+01:00", "%y-%j %T%z") == "2024-02-29T09:00:01.500Z");
  CHECK(byFormat("Mar  1 23:30:00,123456", "%b %e %H:%M:%S,%f") == "1970-03-01T23:30:00.123Z");
  CHECK(byFormat("2020-W53-5", "%G-W%V-%u") == "2021-01-01T00:00:00Z");
  CHECK(byFormat("86400.25", "%s.%f") == "1970-01-02T00:00:00.250Z");
  for (const char* text : {"31/04/2024", "03/13/2024", "03/04/24", "03/04/2024 x", "03/04"}) {
    CHECK(byFormat(text, "%d/%m/%Y") == "none");
  }
  CHECK_THROWS_WITH(byFormat("", "%Q"), doctest::Contains("no %Q"));
}

TEST_CASE("every letter of a format is written") {
  Arena arena;
  const auto written = [&](std::string_view format, TimeFormat::Dialect dialect) {
    return TimeFormat(format, dialect)
        .write(*parseIsoDate("2021-09-01T16:35:09.07"), *parseIsoDate("2021-09-01T13:05:09.07"), arena);
  };
  CHECK(written("%F %T %D %R %y %e %I%p %f %L %j %a %A %b %h %B %w %u %U %V %G %z %Z %s %%",
                TimeFormat::Dialect::Posix) ==
        "2021-09-01 13:05:09 09/01/21 13:05 21  1 01PM 070000 070 244 Wed Wednesday Sep Sep September 3 3 35 35 2021 "
        "-0330 -0330 1630514109 %");
  CHECK(written("%w %Z", TimeFormat::Dialect::Mongo) == "4 -210");
}

TEST_CASE("the table of offsets agrees with the library") {
  std::mt19937_64 random(1);
  for (const char* name :
       {"America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "Etc/GMT+5"}) {
    const TimeZone zone(name);
    cctz::time_zone reference;
    REQUIRE(cctz::load_time_zone(name, &reference));
    int wrong = 0;
    for (int i = 0; i < 20'000; ++i) {
      // On the hour and just before it, from 1940 to 2130.
      const int64_t second = (static_cast<int64_t>(random() % 1'670'000) - 260'000) * 3600 - i % 2;
      const auto wanted = reference.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(second)));
      wrong += zone.offsetAt(second * 1000 + 999) != int64_t{wanted.offset} * 1000 ? 1 : 0;
      wrong +=
          zone.toUtc(zone.toLocal(second * 1000)) != reference.lookup(wanted.cs).pre.time_since_epoch().count() * 1000
              ? 1
              : 0;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a zone is a name or an offset, and never a path") {
  CHECK(TimeZone("-05:30").offsetAt(0) == -19'800'000);
  for (const char* name : {"Europe/Nowhere", "Europe", "localtime", "/etc/localtime", "Europe/../UTC", "+25"}) {
    CHECK_THROWS_WITH(TimeZone{name}, doctest::Contains("no time zone named"));
  }
}
