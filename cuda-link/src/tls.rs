//! Whom an HTTPS client trusts.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::{Error, Result};

pub(crate) fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "its successor is a large C library")]
    rustls::crypto::ring::default_provider()
}

/// Trusts the certificates in the file that `variable` names, or else the system's.
pub(crate) fn config(variable: &str) -> Result<TlsConfig> {
    let path = std::env::var_os(variable).map(|path| path.to_string_lossy().trim().to_owned());
    let roots = match path.filter(|path| !path.is_empty()) {
        None => RootCerts::PlatformVerifier,
        Some(path) => {
            let unread = |cause| Error::io("read", path.as_ref(), &cause).prefixed(variable);
            let text = std::fs::read(&path).map_err(unread)?;
            RootCerts::from(parse_pem(&text).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            }))
        }
    };
    let builder = TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(provider()));
    Ok(builder.root_certs(roots).build())
}
