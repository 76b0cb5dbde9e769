#include <weft/dist.h>
#include <weft/weft.h>

#ifdef MPI_VERSION
#error "Weft's headers must not include mpi.h"
#endif

int main() {
  weft::dist::init_process_group();
  return weft::dist::all_reduce(weft::ones({})).item<int>() == 1 ? 0 : 1;
}
