/* A library whose one function, -DNAME=, writes -DVERSION= and returns -DRESULT=. */
int NAME(int *version) {
    *version = VERSION;
    return RESULT;
}
