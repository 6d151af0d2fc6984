//! The package index, as pip's variables describe it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use ring::digest::{Context, SHA256};
use url::Url;

use super::{Progress, Wheel};
use crate::{Error, ErrorKind, Result};

const VARIABLE: &str = "PIP_INDEX_URL";
const DEFAULT: &str = "https://pypi.org/simple/";

/// How long a server may be silent.
const PATIENCE: Duration = Duration::from_secs(60);
const TRIES: u32 = 3;

/// A package index with the simple API.
pub struct Index {
    /// It may hold a password.
    url: Url,
    agent: ureq::Agent,
}

impl std::fmt::Debug for Index {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.host())
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}

impl Index {
    /// The one that `PIP_INDEX_URL` names, or else PyPI. It is reached through `PIP_PROXY` or the
    /// usual proxy variables, and trusted by `PIP_CERT` or the system's certificates.
    ///
    /// # Errors
    ///
    /// If one of those variables is wrong. The error never quotes a password.
    pub fn from_variables() -> Result<Self> {
        let wrong = |name: &str, example: &str| {
            Error::invalid(format!("{name} is not an address that can be used"))
                .with_fix(format!("write it as {example}"))
        };
        let text = variable(VARIABLE).unwrap_or(DEFAULT.into());
        let url = Url::parse(&format!("{}/", text.trim_end_matches('/'))).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut config = ureq::Agent::config_builder()
            .tls_config(crate::tls::config("PIP_CERT")?)
            .user_agent(concat!("cuda-link/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE));
        if let Some(proxy) = variable("PIP_PROXY") {
            let proxy = ureq::Proxy::new(&proxy);
            config = config.proxy(Some(proxy.map_err(|_| wrong("PIP_PROXY", "http://host:port"))?));
        }
        Ok(Self { url: url.ok_or_else(|| wrong(VARIABLE, DEFAULT))?, agent: config.build().into() })
    }

    /// Where it is, without a password or a path, which may be a secret too.
    pub fn host(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The name and the address of each of a package's files. An address may end in its hash.
    ///
    /// # Errors
    ///
    /// If the index does not answer, or lacks the package.
    pub fn files(&self, package: &str) -> Result<Vec<(String, String)>> {
        use ureq::ResponseExt;
        let (place, page) = self.with_tries(package, || {
            let request = self.agent.get(format!("{}{package}/", self.url));
            let mut response = request.header("Accept", "text/html").call()?;
            Ok((response.get_uri().to_string(), response.body_mut().read_to_string()?))
        })?;
        let place = Url::parse(&place).unwrap_or_else(|_| self.url.clone());
        let file = |link: &str| {
            let link = link.strip_prefix(['"', '\''])?.split(['"', '\'']).next()?;
            let mut url = place.join(&link.replace("&amp;", "&")).ok()?;
            if url.origin() == self.url.origin() {
                url.set_username(self.url.username())
                    .and(url.set_password(self.url.password()))
                    .ok()?;
            }
            Some((url.path_segments()?.next_back()?.to_owned(), url.into()))
        };
        Ok(page.split("href=").skip(1).filter_map(file).collect())
    }

    /// Leaves the wheel at `path` only if it has the pinned hash.
    ///
    /// # Errors
    ///
    /// If it can't be fetched or written, or has another hash.
    pub fn download(&self, wheel: &Wheel, path: &Path, tell: &dyn Fn(Progress)) -> Result<()> {
        let files = self.files(&wheel.package())?;
        let Some((_, url)) = files.iter().find(|(name, _)| name == wheel.file) else {
            let message = format!("{} does not list {}", self.host(), wheel.file);
            return Err(Error::new(ErrorKind::NotFound, message).with_fix(other_index()));
        };
        let draft = path.with_extension("part");
        let unwritten = |cause: io::Error| Error::io("write", &draft, &cause);
        let is_pinned = self.with_tries(wheel.file, || {
            let body = self.agent.get(url.split('#').next().unwrap_or(url)).call()?.into_body();
            let total = body.content_length();
            let (mut reader, mut block) = (body.into_reader(), vec![0; 1 << 18]);
            let (mut file, mut hash, mut done) = (File::create(&draft), Context::new(&SHA256), 0);
            while let (Ok(open), count @ 1..) = (&mut file, reader.read(&mut block)?) {
                hash.update(&block[..count]);
                done += count as u64;
                tell(Progress::Downloading(wheel, done, total));
                if let Err(cause) = open.write_all(&block[..count]) {
                    file = Err(cause);
                }
            }
            let hash = hash.finish();
            let hash = String::from_iter(hash.as_ref().iter().map(|byte| format!("{byte:02x}")));
            Ok(file.and_then(|file| file.sync_all()).map(|()| hash == wheel.sha256))
        });
        let kept = is_pinned.and_then(|is_pinned| match is_pinned.map_err(unwritten)? {
            true => std::fs::rename(&draft, path).map_err(unwritten),
            false => {
                let message = format!(
                    "{} gave a {} that is not NVIDIA's: its hash is not {}",
                    self.host(),
                    wheel.file,
                    wheel.sha256
                );
                Err(Error::bad_input(message).with_fix(other_index()))
            }
        });
        kept.inspect_err(|_| drop(std::fs::remove_file(&draft)))
    }

    /// Tries again where the network or the server has failed, but not where it has refused.
    fn with_tries<T>(&self, what: &str, get: impl Fn() -> Result<T, ureq::Error>) -> Result<T> {
        use ureq::Error::{Io, StatusCode, Timeout};
        let mut outcome = get();
        for pause in 1..TRIES {
            if let Err(Io(_) | Timeout(_) | StatusCode(429 | 500..)) = outcome {
                std::thread::sleep(Duration::from_millis(500) * pause);
                outcome = get();
            }
        }
        outcome.map_err(|cause| {
            let fix = match cause {
                StatusCode(401 | 403) => format!("set {VARIABLE} to https://USER:PASSWORD@HOST/..."),
                StatusCode(_) => other_index(),
                _ => format!("check the network; or set {VARIABLE} to a mirror, HTTPS_PROXY to a proxy, or PIP_CERT to its certificate"),
            };
            let cause = match self.url.password() {
                Some(password) => cause.to_string().replace(password, "***"),
                None => cause.to_string(),
            };
            Error::new(ErrorKind::Io, format!("could not get {what} from {}: {cause}", self.host())).with_fix(fix)
        })
    }
}

fn other_index() -> String {
    format!("try again, or set {VARIABLE} to another index, such as {DEFAULT}")
}
