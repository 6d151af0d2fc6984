/* The whole runtime API. This switch declares every exported form of a function under its own
   symbol, where applications get one form under the plain name. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda_runtime_api.h>

/* The header of these two comes in a package of its own. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

/* The little that the interoperability headers need of OpenGL, EGL and VDPAU. */
#define GL_VERSION
typedef unsigned GLenum, GLuint;
typedef int EGLint;
typedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR;
typedef unsigned VdpDevice, VdpOutputSurface, VdpVideoSurface;
typedef int VdpGetProcAddress(VdpDevice device, unsigned id, void **function);

#include <cuda_egl_interop.h>
#include <cuda_vdpau_interop.h>

/* One OpenGL function exists only on Windows. Its slot is there on every platform. */
#ifndef _WIN32
#define _WIN32
#endif
#include <cuda_gl_interop.h>
