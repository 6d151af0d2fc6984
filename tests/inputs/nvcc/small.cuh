#define WEIGHT 14
