// Preloaded, this makes the call of rename() that FAIL_AT counts to fail, or the one that DIE_AT
// counts to end the process.

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int IsSetTo(const char* variable, int number) {
  const char* value = getenv(variable);
  return value != NULL && atoi(value) == number;
}

int rename(const char* from, const char* to) {
  static int calls = 0;
  ++calls;
  if (IsSetTo("DIE_AT", calls)) _exit(9);
  if (!IsSetTo("FAIL_AT", calls)) return renameat(AT_FDCWD, from, AT_FDCWD, to);
  errno = EIO;
  return -1;
}
