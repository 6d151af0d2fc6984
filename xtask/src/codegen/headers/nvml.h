/* NVML, and the records of old symbols that its header no longer describes. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

typedef struct {
    char busId[16];
    unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
    unsigned reserved0, reserved1, reserved2, reserved3;
} nvmlPciInfoLegacy_t;

typedef struct {
    nvmlDevice_t device;
    unsigned long long eventType, eventData;
} nvmlEventDataLegacy_t;

typedef struct {
    unsigned multiprocessorCount, sharedCopyEngineCount, sharedDecoderCount;
    unsigned sharedEncoderCount, sharedJpegCount, sharedOfaCount;
} nvmlDeviceAttributesLegacy_t;

typedef struct {
    nvmlDevice_t device;
    nvmlGpuInstance_t gpuInstance;
    unsigned id, profileId;
} nvmlComputeInstanceInfoLegacy_t;

typedef struct {
    unsigned char isLicensed;
    nvmlVgpuLicenseExpiry_t licenseExpiry;
} nvmlVgpuLicenseInfoLegacy_t;

typedef struct {
    nvmlGridLicenseFeatureCode_t featureCode;
    unsigned featureState;
    char licenseInfo[128];
} nvmlGridLicensableFeatureLegacy1_t;

typedef struct {
    nvmlGridLicenseFeatureCode_t featureCode;
    unsigned featureState;
    char licenseInfo[128], productName[128];
} nvmlGridLicensableFeatureLegacy2_t;

typedef struct {
    nvmlGridLicenseFeatureCode_t featureCode;
    unsigned featureState;
    char licenseInfo[128], productName[128];
    unsigned featureEnabled;
} nvmlGridLicensableFeatureLegacy3_t;

typedef struct {
    int isGridLicenseSupported;
    unsigned licensableFeaturesCount;
    nvmlGridLicensableFeatureLegacy1_t gridLicensableFeatures[3];
} nvmlGridLicensableFeaturesLegacy1_t;

typedef struct {
    int isGridLicenseSupported;
    unsigned licensableFeaturesCount;
    nvmlGridLicensableFeatureLegacy2_t gridLicensableFeatures[3];
} nvmlGridLicensableFeaturesLegacy2_t;

typedef struct {
    int isGridLicenseSupported;
    unsigned licensableFeaturesCount;
    nvmlGridLicensableFeatureLegacy3_t gridLicensableFeatures[3];
} nvmlGridLicensableFeaturesLegacy3_t;
