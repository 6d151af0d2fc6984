//! Which of CUDA's files a link or compile uses.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cuda_dyn::{Component, Found, FoundVia, Need, Search, catalog};
use once_cell::race::OnceBox;

use crate::exec::ToolFile;
use crate::exec::sync::Shared;
use crate::options::releases::is_dropped;
use crate::{Arch, Error, ErrorKind, Result, Version};

/// How long a file counts as absent before it is looked for again.
const MISS_LIFETIME: Duration = Duration::from_secs(1);

/// The parts that must know an architecture.
const MAKE_CODE: [Component; 4] =
    [catalog::NVJITLINK, catalog::NVRTC, catalog::NVVM, catalog::PTXAS];

/// A choice of CUDA's files. Most programs need none: the default is `cuda-dyn`'s own search, which
/// for a GPU that CUDA 13 has dropped prefers CUDA 12.
///
/// Files are looked for when first needed, and again if one changes or was absent. Several toolchains can be
/// used side by side. A library that has run in this process stays loaded.
///
/// ```no_run
/// use cuda_link::{Toolchain, cuda_dyn::Search};
///
/// // SAFETY: this folder holds NVIDIA's own libraries.
/// let toolchain = Toolchain::new(&unsafe { Search::new().root("/opt/cuda-12.4") });
/// ```
#[derive(Clone)]
pub struct Toolchain(Arc<Inner>);

impl std::fmt::Debug for Toolchain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let known = self.0.known.lock().clone();
        let files = known.values().flat_map(|(tool, _)| tool).map(|tool| &tool.file.path);
        f.debug_tuple("Toolchain").field(&Vec::from_iter(files)).finish()
    }
}

struct Inner {
    search: Search,
    ignores_driver: bool,
    known: Shared<HashMap<(Role, Option<Role>), Lookup>>,
}

/// What a search gave, and when.
type Lookup = (Result<Tool>, Instant);

/// What a file is needed as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Linker,
    Ptxas,
    DeviceRuntime,
    Driver,
    Nvvm,
    Libdevice,
    Nvrtc,
    NvrtcBuiltins,
    Packer,
    Headers,
    CrtHeaders,
    Cccl,
    TileAssembler,
    /// The two that `tileiras` runs.
    TileNvvm,
    TilePtxas,
}

/// A file that discovery chose.
#[derive(Clone, Debug)]
pub(crate) struct Tool {
    pub(crate) found: Found,
    pub(crate) file: ToolFile,
}

impl Tool {
    fn new(role: Role, found: Found) -> Self {
        let mut file = ToolFile::of(found.path());
        // `tileiras` takes those of its own install, whichever files the user has chosen.
        let is_apart = *found.found_via() != FoundVia::SameInstall;
        file.is_opaque = match role {
            Role::Ptxas | Role::TileAssembler => file.is_wrapper(),
            Role::TilePtxas => file.is_wrapper() || is_apart,
            Role::TileNvvm => is_apart,
            _ => false,
        };
        Self { found, file }
    }

    /// Names this file and its release in `error`.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.with_library(&self.file.path, self.found.release())
    }
}

impl Default for Toolchain {
    /// The files that this process's environment leads to, as it is at the first call.
    fn default() -> Self {
        static SHARED: OnceBox<Toolchain> = OnceBox::new();
        SHARED.get_or_init(|| Box::new(Toolchain::new(&Search::new()))).clone()
    }
}

impl Toolchain {
    /// The files that `search` finds.
    pub fn new(search: &Search) -> Self {
        Self::with(search, false)
    }

    /// The files that this process's environment leads to, among those of one major release from
    /// `oldest` on.
    pub(crate) fn of_release(oldest: Version) -> Self {
        let needs = [Need::Major(oldest.major()), Need::AtLeast(oldest.without_patch())];
        let require = |search, part| {
            needs.iter().fold(search, |search: Search, &need| search.require(part, need))
        };
        Self::new(&MAKE_CODE.iter().fold(Search::new(), require))
    }

    /// The default, unless CUDA 13 has dropped `arch` and CUDA 12 is installed too.
    pub(crate) fn knowing(arch: Arch) -> Self {
        static TWELVE: OnceBox<Option<Toolchain>> = OnceBox::new();
        let twelve = || {
            let toolchain = Self::of_release(Version::new(12, 0));
            let found = MAKE_CODE
                .map(|part| toolchain.search().find(&part).map_err(|error| error.kind()).err());
            let is_of_use =
                found.contains(&None) && !found.contains(&Some(cuda_dyn::ErrorKind::WrongChoice));
            Box::new(is_of_use.then_some(toolchain))
        };
        is_dropped(arch).then(|| TWELVE.get_or_init(twelve).clone()).flatten().unwrap_or_default()
    }

    /// With `ignores_driver`, it is as on a machine with no driver.
    pub(crate) fn with(search: &Search, ignores_driver: bool) -> Self {
        Self(Arc::new(Inner { search: search.clone(), ignores_driver, known: Shared::default() }))
    }

    /// With a `compiler`, the linker and that compiler are chosen so that one reads the other's output.
    /// A link with no sources names the linker itself.
    ///
    /// An absent file is [`ErrorKind::MissingLibrary`], and a wrong explicit choice
    /// [`ErrorKind::InvalidArgument`].
    pub(crate) fn find(&self, role: Role, compiler: Option<Role>) -> Result<Tool> {
        let known = self.0.known.lock().get(&(role, compiler)).cloned();
        match known {
            Some((Ok(tool), _)) if !tool.file.is_on_disk() => self.0.known.lock().clear(),
            Some((Err(_), since)) if since.elapsed() > MISS_LIFETIME => {}
            Some((known, _)) => return known,
            None => {}
        }
        let found = self.search_for(role, compiler).map_err(Error::or_out_of_descriptors);
        let tool = found.map(|found| Tool::new(role, found));
        self.0.known.lock().insert((role, compiler), (tool.clone(), Instant::now()));
        tool
    }

    pub(crate) fn search(&self) -> &Search {
        &self.0.search
    }

    fn search_for(&self, role: Role, compiler: Option<Role>) -> Result<Found> {
        let search = &self.0.search;
        let alone = |component: &Component| search.find_set([component]).map(|[found]| found);
        // What the user has pointed to does not give way to what merely lies on `PATH`.
        let direct =
            |component: &Component| alone(component).ok().filter(|found| !found.is_last_resort());
        let pair = || {
            let compiler = match compiler? {
                Role::Nvvm => &catalog::NVVM,
                Role::Nvrtc => &catalog::NVRTC,
                _ => return None,
            };
            let pair = search.find_set([&catalog::NVJITLINK, compiler]).ok()?;
            let displaces = pair[1].is_last_resort()
                && direct(compiler).is_some()
                && direct(&catalog::NVJITLINK).is_none();
            (!displaces).then_some(pair)
        };
        let as_compiler =
            |component: &Component| match (compiler == Some(role)).then(pair).flatten() {
                Some([_, paired]) => Ok(paired),
                None => alone(component),
            };
        let beside = |role, component| -> Result<_> {
            Ok(self.find(role, compiler)?.found.beside(component)?)
        };
        Ok(match role {
            Role::Driver if self.0.ignores_driver => {
                return Err(Error::new(ErrorKind::MissingLibrary, "the driver does not answer"));
            }
            Role::Driver => search.find(&catalog::DRIVER)?,
            Role::Linker => {
                pair().map_or_else(|| alone(&catalog::NVJITLINK), |[linker, _]| Ok(linker))?
            }
            // A link that has no IR may still need it for libdevice.
            Role::Nvvm if compiler.is_some_and(|compiler| compiler != role) => {
                beside(Role::Linker, &catalog::NVVM).or_else(|_| alone(&catalog::NVVM))?
            }
            Role::TileAssembler => alone(&catalog::TILEIRAS)?,
            Role::TileNvvm => beside(Role::TileAssembler, &catalog::NVVM)?,
            Role::TilePtxas => beside(Role::TileAssembler, &catalog::PTXAS)?,
            Role::Nvvm => as_compiler(&catalog::NVVM)?,
            Role::Nvrtc => as_compiler(&catalog::NVRTC)?,
            Role::NvrtcBuiltins => beside(Role::Nvrtc, &catalog::NVRTC_BUILTINS)?,
            // The first releases of CUDA 12 have none, and any later one packs their code.
            Role::Packer => match beside(Role::Linker, &catalog::NVFATBIN) {
                Err(error) if error.kind() == ErrorKind::MissingLibrary => {
                    alone(&catalog::NVFATBIN)?
                }
                found => found?,
            },
            Role::Headers => headers_for(&self.find(Role::Nvrtc, compiler)?.found, search)?,
            Role::CrtHeaders => beside(Role::Headers, &catalog::CRT_HEADERS)?,
            Role::Cccl => beside(Role::Headers, &catalog::CCCL)?,
            // A lone module needs no linker.
            Role::Ptxas => match self.find(Role::Linker, compiler) {
                Err(error) if error.kind() == ErrorKind::MissingLibrary => alone(&catalog::PTXAS)?,
                linker => {
                    let linker = linker?.found;
                    let own = linker.is_last_resort().then(|| direct(&catalog::PTXAS)).flatten();
                    own.map_or_else(|| linker.beside(&catalog::PTXAS), Ok)?
                }
            },
            Role::Libdevice => beside(Role::Nvvm, &catalog::LIBDEVICE)?,
            Role::DeviceRuntime => match self.find(Role::Linker, compiler) {
                Ok(linker) => linker.found.beside(&catalog::CUDADEVRT)?,
                Err(_) => alone(&catalog::CUDADEVRT)?,
            },
        })
    }
}

/// The headers of NVRTC's own release, from any install. Failing that, the headers of its install.
fn headers_for(nvrtc: &Found, search: &Search) -> Result<Found, cuda_dyn::Error> {
    let release = |found: &Found| found.release().map(Version::without_patch);
    let suits = |headers: &Found| release(headers) == release(nvrtc);
    let beside = nvrtc.beside(&catalog::HEADERS);
    if beside.as_ref().map_or_else(|error| error.kind() == cuda_dyn::ErrorKind::WrongChoice, suits)
    {
        return beside;
    }
    let others = search.find_all(&catalog::HEADERS).into_iter();
    let other = others.filter(|found| beside.is_err() || !found.is_last_resort()).find(suits);
    other.map_or(beside, Ok)
}
