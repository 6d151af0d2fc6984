//! Describing an input.

use std::collections::{BTreeSet, HashSet};

use super::{Image, InputKind, Stamp, Symbol, parse, releases};
use crate::options::releases::architectures;
use crate::{Arch, Input, Limits, Result, Version};

/// What an input holds, learned without CUDA.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Inspection {
    kind: InputKind,
    architectures: Vec<Arch>,
    members: Vec<String>,
    images: Vec<ImageInfo>,
    kernels: Vec<String>,
    symbols: Vec<Symbol>,
    has_opaque_code: bool,
}

/// One piece of PTX, machine code or LTO-IR in an input.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ImageInfo {
    member: Option<String>,
    kind: InputKind,
    arch: Option<Arch>,
    ptx_version: Option<Version>,
    tile_ir_version: Option<Version>,
    needs_cuda: Option<Version>,
    linked: bool,
    /// Which translation unit it is a form of.
    #[serde(skip)]
    unit: usize,
}

impl Inspection {
    /// Whether it holds IR or unknown code, whose kernels and symbols are not listed.
    pub fn has_opaque_code(&self) -> bool {
        self.has_opaque_code
    }

    /// The kind of the input as a whole.
    pub fn kind(&self) -> InputKind {
        self.kind
    }

    /// The architectures of its images, lowest first. PTX and LTO-IR have virtual ones.
    pub fn architectures(&self) -> &[Arch] {
        &self.architectures
    }

    /// The images that the driver would take on `gpu`: for each translation unit the nearest cubin,
    /// or else the nearest PTX. A unit with neither gives "no kernel image is available".
    pub fn images_for(&self, gpu: Arch) -> Vec<&ImageInfo> {
        self.best_of_each_unit(gpu).flatten().collect()
    }

    /// Whether every translation unit has an [image for](Self::images_for) `gpu`.
    pub fn serves(&self, gpu: Arch) -> bool {
        !self.images.is_empty() && self.best_of_each_unit(gpu).all(|image| image.is_some())
    }

    /// The GPUs that it has any image for, of those that this crate knows, lowest first.
    pub fn gpus(&self) -> Vec<Arch> {
        let own = self.architectures.iter().map(|arch| Arch::sm(arch.number()));
        let all = BTreeSet::from_iter(architectures().chain(own));
        all.into_iter().filter(|&gpu| !self.images_for(gpu).is_empty()).collect()
    }

    fn best_of_each_unit(&self, gpu: Arch) -> impl Iterator<Item = Option<&ImageInfo>> {
        let fits = move |image: &&ImageInfo| {
            matches!(image.kind, InputKind::Cubin | InputKind::Ptx)
                && image.arch.is_some_and(|arch| arch.runs_on(gpu))
        };
        let units = self.images.chunk_by(|one, next| one.unit == next.unit);
        units.map(move |unit| {
            unit.iter()
                .filter(fits)
                .max_by_key(|image| (image.kind == InputKind::Cubin, image.arch))
        })
    }

    /// The members of an archive, with or without device code.
    pub fn members(&self) -> &[String] {
        &self.members
    }

    /// Its device code, in the order of the file.
    pub fn images(&self) -> &[ImageInfo] {
        &self.images
    }

    /// The kernels of its PTX and cubins, each once. LTO-IR and NVVM IR do not show theirs.
    pub fn kernels(&self) -> &[String] {
        &self.kernels
    }

    /// What its PTX and cubins define and need, each once.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }
}

impl ImageInfo {
    /// The archive member that holds it.
    pub fn member(&self) -> Option<&str> {
        self.member.as_deref()
    }

    /// Its kind, which is never that of a container.
    pub fn kind(&self) -> InputKind {
        self.kind
    }

    /// The architecture that it was made for, where it says.
    pub fn arch(&self) -> Option<Arch> {
        self.arch
    }

    /// The `.version` of PTX.
    pub fn ptx_version(&self) -> Option<Version> {
        self.ptx_version
    }

    /// The version of Tile IR's bytecode.
    pub fn tile_ir_version(&self) -> Option<Version> {
        self.tile_ir_version
    }

    /// No CUDA release older than this, of those from 12.0, can link it. `None` if not known.
    pub fn needs_cuda(&self) -> Option<Version> {
        self.needs_cuda
    }

    /// Whether it is a finished cubin, which can be loaded but not linked again.
    pub fn is_linked(&self) -> bool {
        self.linked
    }
}

impl Input {
    /// Reads its architectures, versions, kernels and symbols. Needs no CUDA.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`](crate::ErrorKind::InvalidInput) if it is damaged, or
    /// [`ErrorKind::LimitExceeded`](crate::ErrorKind::LimitExceeded).
    pub fn inspect(&self, limits: &Limits) -> Result<Inspection> {
        let parsed = parse(self, limits)?;
        let (mut images, mut symbols, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut has_opaque_code = false;
        for (number, unit) in parsed.units.iter().enumerate() {
            // The images of one unit come from one source, so any of them tells its symbols.
            let is_opaque = |image: &Image| image.code().is_ok_and(|code| code.symbols.is_none());
            has_opaque_code |= !unit.images.is_empty() && unit.images.iter().all(is_opaque);
            for image in &unit.images {
                let code =
                    image.code().map_err(|error| error.with_input(unit.name(self.name())))?;
                let (ptx_version, tile_ir_version) = match code.stamp {
                    Some(Stamp::Ptx(version)) => (Some(version), None),
                    Some(Stamp::TileIr(version)) => (None, Some(version)),
                    _ => (None, None),
                };
                images.push(ImageInfo {
                    member: unit.member.clone(),
                    kind: image.kind,
                    arch: image.arch,
                    ptx_version,
                    tile_ir_version,
                    needs_cuda: code.stamp.and_then(releases::first_to_read),
                    linked: code.is_linked,
                    unit: number,
                });
                let all = code.symbols().iter();
                symbols.extend(all.filter(|new| seen.insert((&new.name, new.linkage))).cloned());
            }
        }
        let architectures = BTreeSet::from_iter(images.iter().filter_map(|image| image.arch));
        let architectures = Vec::from_iter(architectures);
        let mut seen = HashSet::new();
        let kernels =
            symbols.iter().filter(|new| new.is_defined_kernel() && seen.insert(&new.name));
        let kernels = kernels.map(|kernel| kernel.name.clone()).collect();
        let (kind, members) = (parsed.input.kind(), parsed.members.to_vec());
        Ok(Inspection { kind, architectures, members, images, kernels, symbols, has_opaque_code })
    }
}
