// A native wrapper, which runs PROGRAM.
#include <unistd.h>

int main(int count, char **arguments) { return execv(PROGRAM, arguments); }
