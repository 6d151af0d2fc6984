// The values are two vectors, and the first becomes their cross product.
#include <cuda.h>
#include <glm/glm.hpp>
#include <glm/gtc/matrix_transform.hpp>
#include <glm/gtc/quaternion.hpp>

extern "C" __global__ void with_glm(int* v, unsigned) {
    if (threadIdx.x > 0) return;
    glm::vec3 product = glm::cross(glm::vec3(v[0], v[1], v[2]), glm::vec3(v[3], v[4], v[5]));
    for (int at = 0; at < 3; at++) v[at] = (glm::inverse(glm::mat3(1)) * product)[at];
}
