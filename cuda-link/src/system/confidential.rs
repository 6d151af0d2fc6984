//! Confidential computing: GPUs that protect a virtual machine's data from its host.

use nvml_sys as sys;

use super::call::known;
use super::fault::{Answer, Fallback, Fault};
use super::{Device, Session};
use crate::Result;

open_enums! {
    /// How the CPU protects a virtual machine.
    ConfidentialCpu {
        NONE = NVML_CC_SYSTEM_CPU_CAPS_NONE,
        AMD_SEV = NVML_CC_SYSTEM_CPU_CAPS_AMD_SEV,
        INTEL_TDX = NVML_CC_SYSTEM_CPU_CAPS_INTEL_TDX,
        AMD_SEV_SNP = NVML_CC_SYSTEM_CPU_CAPS_AMD_SEV_SNP,
        AMD_SNP_VTOM = NVML_CC_SYSTEM_CPU_CAPS_AMD_SNP_VTOM,
        ARM_CCA = NVML_CC_SYSTEM_CPU_CAPS_ARM_CCA,
        INTEL_TDX_CONNECT = NVML_CC_SYSTEM_CPU_CAPS_INTEL_TDX_CONNECT,
        AMD_SEV_TIO = NVML_CC_SYSTEM_CPU_CAPS_AMD_SEV_TIO,
    }

    /// Whether the GPUs can compute confidentially.
    ConfidentialGpus {
        NOT_CAPABLE = NVML_CC_SYSTEM_GPUS_CC_NOT_CAPABLE,
        CAPABLE = NVML_CC_SYSTEM_GPUS_CC_CAPABLE,
    }

    /// Whether confidential computing is on.
    ConfidentialMode {
        DISABLED = NVML_CC_SYSTEM_FEATURE_DISABLED,
        ENABLED = NVML_CC_SYSTEM_FEATURE_ENABLED,
    }

    /// Whether the protection is real.
    ConfidentialEnvironment {
        UNAVAILABLE = NVML_CC_SYSTEM_ENVIRONMENT_UNAVAILABLE,
        SIMULATION = NVML_CC_SYSTEM_ENVIRONMENT_SIM,
        PRODUCTION = NVML_CC_SYSTEM_ENVIRONMENT_PROD,
    }

    /// How the traffic between GPUs is protected.
    MultiGpuProtection {
        NONE = NVML_CC_SYSTEM_MULTIGPU_NONE,
        PROTECTED_PCIE = NVML_CC_SYSTEM_MULTIGPU_PROTECTED_PCIE,
        NVLINK_ENCRYPTION = NVML_CC_SYSTEM_MULTIGPU_NVLE,
    }
}

records! {
    /// What this machine can do for confidential computing.
    #[derive(Copy, Eq)]
    pub struct ConfidentialCapabilities {
        /// What its CPU can do.
        pub cpu: ConfidentialCpu,
        /// What its GPUs can do.
        pub gpus: ConfidentialGpus,
    }

    /// How confidential computing is set up.
    #[derive(Copy, Eq)]
    pub struct ConfidentialSettings {
        /// Whether it is on.
        pub mode: ConfidentialMode,
        /// Whether the protection is real.
        pub environment: ConfidentialEnvironment,
        /// Whether debuggers and profilers are let in, which weakens it.
        pub allows_developer_tools: bool,
        /// How GPUs talk to each other. Older drivers don't tell.
        pub multi_gpu: Option<MultiGpuProtection>,
    }

    /// A GPU's chains of certificates, as the driver encodes them.
    #[derive(Eq)]
    pub struct Certificates {
        /// The chain for the GPU itself.
        pub device: Vec<u8>,
        /// The chain for the key that signs its reports.
        pub attestation: Vec<u8>,
    }

    /// A GPU's signed account of its state. This crate does not verify it.
    #[derive(Eq)]
    pub struct AttestationReport {
        /// The GPU's own report.
        pub gpu: Vec<u8>,
        /// The report of the board's separate security chip, the CEC, if it gave one.
        pub cec: Option<Vec<u8>>,
    }
}

impl Session {
    /// What this machine can do for confidential computing.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetConfComputeCapabilities")]
    pub fn confidential_capabilities(&self) -> Result<ConfidentialCapabilities> {
        const NAME: &str = "nvmlSystemGetConfComputeCapabilities";
        // SAFETY: it fills one record.
        let raw = unsafe { call_for_record!(self, nvmlSystemGetConfComputeCapabilities()) }?;
        Ok(ConfidentialCapabilities {
            cpu: ConfidentialCpu(known(NAME, raw.cpuCaps)?),
            gpus: ConfidentialGpus(known(NAME, raw.gpusCaps)?),
        })
    }

    /// How confidential computing is set up.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetConfComputeSettings", alias = "nvmlSystemGetConfComputeState")]
    pub fn confidential_settings(&self) -> Result<ConfidentialSettings> {
        const NAME: &str = "nvmlSystemGetConfComputeSettings";
        let version = sys::nvmlSystemConfComputeSettings_v1;
        // SAFETY: it fills one record, which states its version.
        let newest = unsafe { call_for_record!(self, nvmlSystemGetConfComputeSettings(), version) }
            .map(|raw| (raw.ccFeature, raw.environment, raw.devToolsMode, Some(raw.multiGpuMode)));
        let (mode, environment, tools, multi_gpu) = newest.or_older(|| {
            // SAFETY: it fills one record.
            let raw = unsafe { call_for_record!(self, nvmlSystemGetConfComputeState()) }?;
            Ok((raw.ccFeature, raw.environment, raw.devToolsMode, None))
        })?;
        Ok(ConfidentialSettings {
            mode: ConfidentialMode(known(NAME, mode)?),
            environment: ConfidentialEnvironment(known(NAME, environment)?),
            allows_developer_tools: known(NAME, tools)? != 0,
            multi_gpu: multi_gpu.map(MultiGpuProtection),
        })
    }

    /// Whether the confidential GPUs take work. They don't until they are told to.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetConfComputeGpusReadyState")]
    pub fn is_confidential_ready(&self) -> Result<bool> {
        // SAFETY: it writes one number.
        Ok(unsafe { call_for_number!(self, nvmlSystemGetConfComputeGpusReadyState()) }? != 0)
    }

    /// Lets the confidential GPUs take work, as a verifier does once it trusts their reports.
    #[doc = refusals!()]
    #[doc(alias = "nvmlSystemSetConfComputeGpusReadyState")]
    pub fn set_confidential_ready(&self, is_ready: bool) -> Result<()> {
        // SAFETY: it takes one truth value.
        Ok(unsafe { call!(self, nvmlSystemSetConfComputeGpusReadyState(is_ready.into())) }?)
    }
}

impl Device {
    /// The certificates against which its [reports](Self::attestation_report) are verified.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetConfComputeGpuCertificate")]
    pub fn certificates(&self) -> Result<Certificates> {
        const NAME: &str = "nvmlDeviceGetConfComputeGpuCertificate";
        let raw = get_record!(self, nvmlDeviceGetConfComputeGpuCertificate())?;
        let device = first_bytes(NAME, &raw.certChain, raw.certChainSize)?;
        let attestation =
            first_bytes(NAME, &raw.attestationCertChain, raw.attestationCertChainSize)?;
        Ok(Certificates { device, attestation })
    }

    /// A signed report that includes `nonce`, which should be random and used once.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetConfComputeGpuAttestationReport")]
    pub fn attestation_report(&self, nonce: [u8; 32]) -> Result<AttestationReport> {
        const NAME: &str = "nvmlDeviceGetConfComputeGpuAttestationReport";
        let raw = get_record!(self, nvmlDeviceGetConfComputeGpuAttestationReport(), nonce)?;
        let cec = (raw.isCecAttestationReportPresent != 0)
            .then(|| first_bytes(NAME, &raw.cecAttestationReport, raw.cecAttestationReportSize));
        Ok(AttestationReport {
            gpu: first_bytes(NAME, &raw.attestationReport, raw.attestationReportSize)?,
            cec: cec.transpose()?,
        })
    }
}

/// A size beyond the buffer is refused, since a part of something signed is of no use.
fn first_bytes(function: &'static str, buffer: &[u8], size: u32) -> Answer<Vec<u8>> {
    buffer.get(..size as usize).map(Vec::from).ok_or(Fault::no_value(function))
}
