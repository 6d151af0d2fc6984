//! A store on S3, or on a server that speaks its protocol.

use std::io;
use std::time::Duration;

use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use ureq::http::Response;
use ureq::{Agent, Body};
use url::Url;

use super::patience::{READING, WRITING};
use crate::cache::Store;
use crate::exec::settings;
use crate::{Error, ErrorKind, Result};

/// How long a request's signature holds. S3 allows the clocks to differ by as much.
const SIGNED: Duration = Duration::from_secs(15 * 60);

const MOST_IDLE: usize = 32;
const LARGEST_ENTRY_BYTES: u64 = 2 << 30;

pub(super) struct S3 {
    agent: Agent,
    bucket: Bucket,
    folder: String,
    /// Without them the bucket must be public.
    credentials: Option<Credentials>,
}

fn first_of(names: [&str; 2]) -> Option<String> {
    names.into_iter().find_map(settings::text)
}

impl S3 {
    pub(super) fn new(bucket: &str, folder: &str) -> Result<Self> {
        let region = first_of(["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        let endpoint = first_of(["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]);
        // Amazon's certificates cover no bucket with a dot in its name.
        let is_in_path = endpoint.is_some() || bucket.contains('.');
        let style = if is_in_path { UrlStyle::Path } else { UrlStyle::VirtualHost };
        let endpoint = endpoint.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        let open = |endpoint| Bucket::new(endpoint, style, bucket.to_owned(), region).ok();
        let bucket = Url::parse(&endpoint).ok().and_then(open).ok_or_else(|| {
            Error::new(ErrorKind::Io, "AWS_ENDPOINT_URL, AWS_REGION and the bucket make no address")
                .with_fix("write them as https://HOST:PORT, us-east-1 and s3://BUCKET")
        })?;
        let config = Agent::config_builder()
            .tls_config(crate::tls::config("AWS_CA_BUNDLE")?)
            .user_agent(concat!("cuda-link/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(READING))
            .timeout_connect(Some(READING))
            .timeout_per_read(Some(READING))
            .max_idle_connections(MOST_IDLE)
            .max_idle_connections_per_host(MOST_IDLE)
            .http_status_as_error(false)
            // The signature is in the address, and is for this server alone.
            .max_redirects(0);
        let folder = folder.trim_matches('/');
        Ok(Self {
            agent: config.build().into(),
            bucket,
            folder: if folder.is_empty() { String::new() } else { format!("{folder}/") },
            credentials: Credentials::from_env(),
        })
    }

    /// Gives the body, or `None` if there is no such object. S3 asks that a request which it was
    /// too busy for be sent again.
    fn ask(
        &self,
        send: impl Fn() -> Result<Response<Body>, ureq::Error>,
    ) -> io::Result<Option<Vec<u8>>> {
        let mut response = send().map_err(unreached)?;
        if response.status().is_server_error() {
            response = send().map_err(unreached)?;
        }
        let status = response.status();
        let body = response.body_mut().with_config().limit(LARGEST_ENTRY_BYTES).read_to_vec();
        let body = body.map_err(unreached)?;
        if status.is_success() {
            return Ok(Some(body));
        }
        // The rest of an error may quote the credentials.
        let body = String::from_utf8_lossy(&body);
        let after = body.split_once("<Code>").unwrap_or_default().1;
        let code = after.split(|letter: char| !letter.is_ascii_alphanumeric()).next();
        let code = code.filter(|code| !code.is_empty()).or(status.canonical_reason());
        let fix = match (status.as_u16(), code.unwrap_or_default()) {
            (404, "NoSuchKey") => return Ok(None),
            (403, _) if self.credentials.is_none() => {
                " (fix: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
            }
            (403, "AccessDenied") => {
                " (fix: allow s3:GetObject, s3:ListBucket and, unless the address ends with \
                 ?read-only, s3:PutObject)"
            }
            (301, _) | (400, "AuthorizationQueryParametersError") => {
                " (fix: set AWS_REGION to the bucket's)"
            }
            _ => "",
        };
        let (status, code) = (status.as_u16(), code.unwrap_or_default());
        Err(io::Error::other(format!("it answered {status} {code}{fix}")))
    }
}

/// Some of the client's other errors quote the signed address.
fn unreached(cause: ureq::Error) -> io::Error {
    match cause {
        ureq::Error::Io(cause) => cause,
        ureq::Error::Timeout(_) => io::Error::other("it did not answer in time"),
        ureq::Error::HostNotFound | ureq::Error::Rustls(_) | ureq::Error::ConnectProxyFailed(_) => {
            cause.into_io()
        }
        _ => io::Error::other("it does not answer as S3 does"),
    }
}

impl Store for S3 {
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let object = format!("{}{key}", self.folder);
        let url = self.bucket.get_object(self.credentials.as_ref(), &object).sign(SIGNED);
        self.ask(|| self.agent.get(url.as_str()).call())
    }

    fn put(&self, key: &str, entry: &[u8]) -> io::Result<()> {
        let object = format!("{}{key}", self.folder);
        let url = self.bucket.put_object(self.credentials.as_ref(), &object).sign(SIGNED);
        let send = || {
            let request = self.agent.put(url.as_str()).config().timeout_connect(Some(WRITING));
            request
                .timeout_per_read(Some(WRITING))
                .timeout_per_write(Some(WRITING))
                .build()
                .send(entry)
        };
        self.ask(send).map(drop)
    }
}
