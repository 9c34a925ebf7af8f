/* Steps on the stand-in's GPU, in which rank 2 sleeps. It keeps rank 3 waiting for a message, and
 * so the others in the all-reduce. With the argument "all", each rank sleeps.
 *
 * usage: late-gpu-rank LIBRARY one|all */
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
  setenv("NAMED_CALLS", "cuLaunchKernelEx cuCtxSynchronize", 1);
  void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (!library)
    return EXIT_FAILURE;
  ((void (*)(const char *))dlsym(library, "stand_in_do"))("init");
  void (*gpu)(const char *call, int ns, int kernel) = dlsym(library, "stand_in_run");
  int rank;
  double value = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 8; step++) {
    if (strcmp(argv[2], "all") == 0 || rank == 2)
      usleep(60000); /* the planted delay */
    if (rank == 2)
      MPI_Send(&value, 1, MPI_DOUBLE, 3, 0, MPI_COMM_WORLD);
    if (rank == 3)
      MPI_Recv(&value, 1, MPI_DOUBLE, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(15000);
    for (int kernel = 0; kernel < 4; kernel++)
      gpu("cuLaunchKernelEx", 2000, kernel);
    gpu("cuCtxSynchronize", 0, 0);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
