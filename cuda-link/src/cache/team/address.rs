//! Reading the store's address.

use url::Url;

use super::packed::Packed;
use super::redis::Redis;
use super::s3::S3;
use crate::cache::Store;
use crate::{Error, Result};

const READ_ONLY: &str = "read-only";

/// The address without credentials, whether it is read-only, and its client.
pub(super) fn open(address: &str) -> Result<(String, bool, Box<dyn Store>)> {
    let wrong = |what: &str| {
        Error::invalid(format!("CUDA_LINK_STORE {what}")).with_fix(
            "write redis://HOST:PORT, rediss://HOST:PORT or s3://BUCKET/FOLDER, with ?read-only at \
             the end if you like, and put a password in REDISCLI_AUTH",
        )
    };
    let mut url = Url::parse(address).map_err(|_| wrong("is not an address"))?;
    let is_read_only = url.query() == Some(READ_ONLY);
    // A `/`, `?` or `#` in a password would make its start a host and a port.
    if url.query().is_some() != is_read_only || url.fragment().is_some() || url.path().contains('@')
    {
        return Err(wrong("has an ending that means nothing"));
    }
    url.set_query(None);
    let host = url.host_str().ok_or_else(|| wrong("names no server or bucket"))?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let name = format!("{}://{host}{port}{}", url.scheme(), url.path().trim_end_matches('/'));
    let store: Box<dyn Store> = match url.scheme() {
        "redis" | "rediss" => Box::new(
            Redis::new(&url).ok_or_else(|| wrong("has a path that is no database's number"))?,
        ),
        "s3" if url.authority() == host => Box::new(S3::new(host, url.path())?),
        "s3" => {
            return Err(Error::invalid(
                "CUDA_LINK_STORE has more than a bucket's name after s3://",
            )
            .with_fix("use AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
        }
        _ => return Err(wrong("names a kind of store that is not known")),
    };
    Ok((name.clone(), is_read_only, Box::new(Packed { name, store })))
}

#[test]
fn no_name_or_error_has_the_password() {
    let read = |address| open(address).map(|(name, is_read_only, _)| (name, is_read_only));
    assert_eq!(read("redis://me:secret@host:1/2?read-only"), Ok(("redis://host:1/2".into(), true)));
    assert_eq!(read("s3://bucket/a/b/"), Ok(("s3://bucket/a/b".into(), false)));
    for address in [
        "redis://:secret@host?readonly",
        "redis://me:1/secret@host",
        "redis://me:1#secret@host",
        "redis://me:secret@host/secret",
        "secret@host:6379",
        "s3://key:secret@bucket",
        "https://me:secret@host",
    ] {
        assert!(!read(address).unwrap_err().to_string().contains("secret"), "{address}");
    }
}
