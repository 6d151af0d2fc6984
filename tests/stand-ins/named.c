/* A library with one function, whose name is given by -DNAME=. */
int NAME(void) { return 0; }
