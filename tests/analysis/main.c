#include "suites.h"

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add_detail_tests();
  add_figure_tests();
  add_kernel_tests();
  add_median_tests();
  int status = g_test_run();
  remove_fixtures();
  return status;
}
