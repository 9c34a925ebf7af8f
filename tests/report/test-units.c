/* Times, sizes and kernel names as people read and type them. */
#include "fixture.h"

#include "base/compare.h"
#include "base/median.h"
#include "base/units.h"
#include "report/vocabulary.h"

static void assert_reads(WplQuantity quantity, const char *text)
{
  g_assert_cmpstr(quantity.text, ==, text);
}

static void test_formatting(void)
{
  assert_reads(wpl_format_duration(0), "0 ns");
  assert_reads(wpl_format_duration(412345), "412 µs");
  assert_reads(wpl_format_duration(999600), "1.00 ms");
  assert_reads(wpl_format_duration(-1.2e9), "-1.20 s");
  assert_reads(wpl_format_bytes(33554432), "33.6 MB");
  assert_reads(wpl_format_count(-200000), "-200,000");
  assert_reads(wpl_format_count(INT64_MAX), "9,223,372,036,854,775,807");
}

static void test_parsing(void)
{
  const struct {
    const char *text;
    int64_t ns;
  } times[] = {
      {"1500", 1500},      {"1.5e9", 1500000000}, {"25e-1usec", 2500},
      {"2ns5us2", 5004},   {"1.5us", 1500},       {"1s500ms", 1500000000},
      {"-2 ms", -2000000}, {"3m", 180000000000},  {"1700000000.000000001s", 1700000000000000001},
  };
  int64_t ns, end;
  for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
    g_assert_true(wpl_parse_time(times[i].text, &ns, NULL));
    g_assert_cmpint(ns, ==, times[i].ns);
  }
  const char *const nonsense[] = {"", "s", "1,5s", "1.5", "1e", "1e99", "5 parsecs", "9999999999h"};
  for (size_t i = 0; i < G_N_ELEMENTS(nonsense); i++)
    g_assert_false(wpl_parse_time(nonsense[i], &ns, NULL));

  g_assert_true(wpl_parse_time_range("/2s", &ns, &end, NULL));
  g_assert_true(ns == INT64_MIN && end == 2000000000);
  g_assert_false(wpl_parse_time_range("2s/1s", &ns, &end, NULL));
  g_assert_false(wpl_parse_time_range("2s", &ns, &end, NULL));
}

static void test_short_kernel_names(void)
{
  const char *const names[][2] = {
      {"void ns::filter<(int)900>(float *, unsigned long)", "filter"},
      {"void (anonymous namespace)::add<float>(float *) [clone .part.0]", "add"},
      {"std::enable_if<true, void>::type internal::gemvx<int>(Params)", "gemvx"},
      {"tiny(int)", "tiny"},
      {"sm90_xmma_gemm_bf16", "sm90_xmma_gemm_bf16"},
      {"fusion.12 remat", "fusion.12 remat"},
      {"", ""},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *short_name = wpl_kernel_short_name(names[i][0]);
    g_assert_cmpstr(short_name, ==, names[i][1]);
  }
}

/* Against a sort of every third, ninth… value, whichever is the first to fit. */
static void test_median(void)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (guint count = 0; count < 20000; count += 1 + count / 3) {
    guint stride = 1;
    while (count > stride * WPL_MEDIAN_ROOM)
      stride *= 3;
    WplMedian median = {0};
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; i < count; i++) {
      int64_t value = g_rand_int_range(random, -2, count % 2 ? 3 : 100000);
      wpl_median_add(&median, value);
      if (i % stride == 0)
        g_array_append_val(kept, value);
    }
    g_array_sort(kept, wpl_compare_int64);
    g_assert_cmpint(wpl_median_or(&median, 7), ==,
                    count ? g_array_index(kept, int64_t, kept->len / 2) : 7);
  }
}

void add_unit_tests(void)
{
  g_test_add_func("/units/median", test_median);
  g_test_add_func("/units/formatting", test_formatting);
  g_test_add_func("/units/parsing", test_parsing);
  g_test_add_func("/units/short-kernel-names", test_short_kernel_names);
}
