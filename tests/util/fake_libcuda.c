/* A fake CUDA driver. Environment variables set its behavior:
 *   FAKE_CUDA_INIT     the status of cuInit, or "abort" or "hang"
 *   FAKE_CUDA_VERSION  the result of cuDriverGetVersion
 *   FAKE_CUDA_GPUS     one letter per GPU: h (healthy), f (full), o (old architecture), e (ECC error)
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char current_gpu;

static const char *get_setting(const char *name, const char *default_value) {
    const char *value = getenv(name);
    return value ? value : default_value;
}

static char get_gpu_kind(int device) { return get_setting("FAKE_CUDA_GPUS", "")[device]; }

int cuInit(unsigned flags) {
    const char *behavior = get_setting("FAKE_CUDA_INIT", "0");
    if (!strcmp(behavior, "abort")) abort();
    if (!strcmp(behavior, "hang")) pause();
    return atoi(behavior);
}

int cuDriverGetVersion(int *version) { *version = atoi(get_setting("FAKE_CUDA_VERSION", "13000")); return 0; }
int cuDeviceGetCount(int *count) { *count = strlen(get_setting("FAKE_CUDA_GPUS", "")); return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int length, int device) { strcpy(name, "Fake"); return 0; }
int cuCtxSetCurrent(void *context) { return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    int major = get_gpu_kind(device) == 'o' ? 6 : 9;
    *value = attribute == 75 ? major : 0;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    current_gpu = get_gpu_kind(device);
    return current_gpu == 'e' ? 214 : 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    *total_bytes = 16UL << 30;
    *free_bytes = current_gpu == 'f' ? 1UL << 29 : *total_bytes;
    return 0;
}

/* The CUDA runtime finds the driver's functions here. It gets cuInit's status from all that it cannot do without. */
int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long flags, int *status) {
    if (!strcmp(name, "cuDriverGetVersion")) *function = cuDriverGetVersion;
    else if (!strcmp(name, "cuGetProcAddress")) *function = cuGetProcAddress_v2;
    else *function = cuInit;
    return 0;
}
