//! The folders that Python would import from, learnt without running it.

use std::fs;
use std::path::{Path, PathBuf};

use super::layout::site_packages_of;
use super::loader::path_from_bytes;
use super::pattern;
use crate::inspect::reader::read_text;
use crate::{Environment, FoundVia, process};

/// `.pth` files may lead to more of them, in any number.
const MOST_FOLDERS: usize = 256;

/// One Python environment.
pub(super) struct Python {
    pub(super) via: FoundVia,
    /// Its own site-packages folders.
    pub(super) sites: Vec<PathBuf>,
    /// The `pyvenv.cfg` of a virtual one.
    settings: String,
}

impl Python {
    pub(super) fn at(prefix: &Path, via: FoundVia) -> Self {
        let settings = read_text(&prefix.join("pyvenv.cfg")).unwrap_or_default();
        Self { via, sites: site_packages_of(prefix), settings }
    }

    /// Lists the active environments first, and the user's and the system's packages last.
    pub(super) fn all(environment: &Environment) -> impl Iterator<Item = Self> {
        let variable = |name: &str| FoundVia::Variable(name.into());
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(move |name| Some(Self::at(&environment.folder(name)?, variable(name))));
        let on_path = environment.program_folders().into_iter().filter_map(move |folder| {
            let folder = behind_shims(&folder, environment).unwrap_or(folder);
            let is_system = |prefix: &&Path| {
                ["/", "/usr", "/usr/local"].map(|at| environment.path(at)).contains(&prefix.into())
            };
            Some(Self::at(
                prefix_with_programs_in(&folder).filter(|prefix| !is_system(prefix))?,
                variable("PATH"),
            ))
        });
        let system = std::iter::once_with(|| Self {
            via: FoundVia::SitePackages,
            sites: system_sites(environment),
            settings: String::new(),
        });
        active.chain(Self::holding_us(environment)).chain(on_path).chain(system)
    }

    /// Finds the environment that holds this program, or the extension module that we are part of.
    fn holding_us(environment: &Environment) -> impl Iterator<Item = Self> {
        let is_trusted = environment.is_this_process && !process::is_privileged();
        let files = [process::own_library, || std::env::current_exe().ok()];
        files.into_iter().filter(move |_| is_trusted).filter_map(|file| {
            let (file, via) = (file()?, FoundVia::OwnEnvironment);
            let is_site = |folder: &&Path| {
                folder.ends_with("site-packages") || folder.ends_with("dist-packages")
            };
            match file.ancestors().find(is_site) {
                Some(site) => Some(Self::at(prefix_of(site)?, via)),
                None => Some(Self::at(prefix_with_programs_in(file.parent()?)?, via)),
            }
        })
    }

    fn setting(&self, name: &str) -> Option<&str> {
        let pairs = self.settings.lines().filter_map(|line| line.split_once('='));
        pairs.into_iter().find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    }

    /// Such an environment has no pip of its own.
    pub(super) fn is_made_by_uv(&self) -> bool {
        self.setting("uv").is_some()
    }

    /// Whether it is a virtual environment that sees the user's and the base Python's packages.
    pub(super) fn shares_sites(&self) -> bool {
        let shares = self.setting("include-system-site-packages");
        shares.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Lists the folders in Python's own order, each with what its `.pth` files add.
    pub(super) fn import_path(&self, environment: &Environment) -> Vec<PathBuf> {
        let (own, user) = (self.sites.clone(), self.user_site(environment));
        let sites = match (self.settings.is_empty(), self.shares_sites()) {
            (true, _) => [user, own].concat(),
            (false, true) => [own, user, self.base_sites(environment)].concat(),
            (false, false) => own,
        };
        let mut folders = Vec::new();
        sites.into_iter().for_each(|site| add_site(site, &mut folders));
        folders
    }

    /// The name of the folders that hold packages for its version, as in `python3.12`.
    fn version_folder(&self, environment: &Environment) -> Option<String> {
        if environment.platform().windows {
            let version = self.setting("version").or(self.setting("version_info"))?;
            return Some(format!("Python{}", String::from_iter(version.split('.').take(2))));
        }
        Some(self.sites.first()?.parent()?.file_name()?.to_str()?.into())
    }

    fn user_site(&self, environment: &Environment) -> Vec<PathBuf> {
        let lib = if environment.platform().windows { "" } else { "lib" };
        let base = user_base(environment).zip(self.version_folder(environment));
        let site = base.map(|(base, version)| base.join(lib).join(version).join("site-packages"));
        Vec::from_iter(site.filter(|site| site.is_dir()))
    }

    fn base_sites(&self, environment: &Environment) -> Vec<PathBuf> {
        let home = self.setting("home").map(Path::new).filter(|home| home.is_absolute());
        // `/bin` is a link to `/usr/bin`, which Python follows.
        let home = home.map(|home| match home == environment.path("/bin") {
            true => environment.path("/usr/bin"),
            false => home.into(),
        });
        let Some(prefix) = home.as_deref().and_then(prefix_with_programs_in) else {
            return Vec::new();
        };
        let version = self.version_folder(environment).unwrap_or_default();
        let sites = [
            format!("lib64/{version}/site-packages"),
            format!("lib/{version}/site-packages"),
            // Debian uses the next three.
            format!("local/lib/{version}/dist-packages"),
            "lib/python3/dist-packages".into(),
            format!("lib/{version}/dist-packages"),
            "Lib/site-packages".into(),
        ];
        sites.iter().flat_map(|site| pattern::expand(prefix, site)).collect()
    }
}

/// Where `pip install --user` puts packages, unless Python is told to leave them out.
fn user_base(environment: &Environment) -> Option<PathBuf> {
    let usual = match environment.platform().windows {
        true => environment.folder("APPDATA").map(|data| data.join("Python")),
        false => environment.folder("HOME").map(|home| home.join(".local")),
    };
    let base = environment.folder("PYTHONUSERBASE").or(usual);
    base.filter(|_| environment.variable("PYTHONNOUSERSITE").is_none())
}

/// The programs of the Python that pyenv has selected. A project's own choice lies in the working
/// directory, and does not count.
fn behind_shims(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    let root = folder.parent().filter(|_| folder.ends_with("shims"))?;
    let chosen =
        environment.variable("PYENV_VERSION").map(|name| name.to_string_lossy().into_owned());
    let chosen = chosen.or_else(|| read_text(&root.join("version")))?;
    Some(root.join("versions").join(chosen.split([':', '\n']).next()?.trim()).join("bin"))
}

/// The environment whose `python` is in this folder. conda on Windows has it in the prefix itself.
fn prefix_with_programs_in(folder: &Path) -> Option<&Path> {
    let has = |program: &str| folder.join(program).symlink_metadata().is_ok();
    match folder.ends_with("bin") || folder.ends_with("Scripts") {
        true => {
            folder.parent().filter(|_| ["python3", "python", "python.exe"].into_iter().any(has))
        }
        false => has("python.exe").then_some(folder),
    }
}

/// The prefix that has this site-packages folder.
pub(super) fn prefix_of(site: &Path) -> Option<&Path> {
    let prefix = site.ancestors().nth(if site.ends_with("Lib/site-packages") { 2 } else { 3 })?;
    site_packages_of(prefix).iter().any(|known| known == site).then_some(prefix)
}

/// The user's folders, then the system's.
pub(super) fn system_sites(environment: &Environment) -> Vec<PathBuf> {
    if environment.platform().windows {
        let pythons = [
            (user_base(environment), "Python*/site-packages"),
            (environment.folder("LOCALAPPDATA"), "Programs/Python/Python*/Lib/site-packages"),
            (Some(environment.program_files()), "Python*/Lib/site-packages"),
        ];
        let folders =
            pythons.iter().filter_map(|(base, at)| Some(pattern::expand(base.as_ref()?, at)));
        return folders.flatten().collect();
    }
    let user = user_base(environment);
    let prefixes = user.into_iter().chain(["/usr/local", "/usr"].map(|at| environment.path(at)));
    prefixes.flat_map(|prefix| site_packages_of(&prefix)).collect()
}

/// Adds a folder and, in the order of their names, what its `.pth` files list.
fn add_site(site: PathBuf, folders: &mut Vec<PathBuf>) {
    if folders.contains(&site) || folders.len() >= MOST_FOLDERS {
        return;
    }
    folders.push(site.clone());
    let names = fs::read_dir(&site).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut names = Vec::from_iter(names.filter(|name| {
        name.as_encoded_bytes().ends_with(b".pth") && !name.as_encoded_bytes().starts_with(b".")
    }));
    names.sort_unstable();
    for text in names.into_iter().filter_map(|name| read_text(&site.join(name))) {
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim_end) {
            if line.starts_with("import ") || line.starts_with("import\t") {
                added_sites(line).for_each(|added| add_site(added, folders));
            } else if !line.is_empty() && !line.starts_with('#') && folders.len() < MOST_FOLDERS {
                folders.push(site.join(line));
            }
        }
    }
}

/// The folders in a line of code such as uv's `import site; site.addsitedir("/a")`.
fn added_sites(code: &str) -> impl Iterator<Item = PathBuf> {
    code.split("addsitedir(").skip(1).filter_map(|argument| {
        let literal = argument.strip_prefix("__import__(\"os\").fsdecode(").unwrap_or(argument);
        let (is_raw, mut bytes) =
            (literal.starts_with('r'), literal.trim_start_matches(['b', 'r']).bytes());
        let quote = bytes.next().filter(|byte| b"\"'".contains(byte))?;
        let mut path = Vec::new();
        loop {
            path.push(match bytes.next()? {
                end if end == quote => break,
                b'\\' if !is_raw => match bytes.next()? {
                    b'x' => u8::from_str_radix(
                        str::from_utf8(&[bytes.next()?, bytes.next()?]).ok()?,
                        16,
                    )
                    .ok()?,
                    itself => itself,
                },
                other => other,
            });
        }
        // Anything but one absolute literal would take Python to work out.
        Some(path_from_bytes(&path)).filter(|path| path.is_absolute() && bytes.next() == Some(b')'))
    })
}
