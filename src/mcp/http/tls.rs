//! The server's own certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::project::{Fault, Place, read_text};

pub struct Tls {
    certificate: PathBuf,
    key: PathBuf,
    acceptor: RwLock<TlsAcceptor>,
}

impl Tls {
    /// Both files are PEM. `certificate` holds the server's, and then any intermediate ones.
    pub fn load(certificate: &Path, key: &Path) -> Result<Self, Fault> {
        let acceptor = RwLock::new(read(certificate, key)?);
        Ok(Self { certificate: certificate.into(), key: key.into(), acceptor })
    }

    /// Takes up a renewed certificate. If it is faulty, the old one stays.
    pub(in crate::mcp) fn reload(&self) {
        match read(&self.certificate, &self.key) {
            Ok(acceptor) => *self.acceptor.write() = acceptor,
            Err(fault) => tracing::error!("the certificate was not reloaded: {fault}"),
        }
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.read().clone()
    }
}

#[expect(deprecated, reason = "the other provider needs a long C build")]
fn read(certificate: &Path, key: &Path) -> Result<TlsAcceptor, Fault> {
    let chain = in_pem(certificate, "certificate", |text| {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(text).collect::<Result<_, _>>()?;
        if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) }
    })?;
    let secret = in_pem(key, "unencrypted private key", PrivateKeyDer::from_pem_slice)?;
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    let mut config = config.map_err(|error| {
        Fault::new(Place::file(key), format!("the key does not go with the certificate: {error}"))
    })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}

/// The parser's own error can quote a line of the key.
fn in_pem<T>(
    path: &Path,
    what: &str,
    parse: impl FnOnce(&[u8]) -> Result<T, pem::Error>,
) -> Result<T, Fault> {
    parse(read_text(path)?.0.as_bytes())
        .map_err(|_| Fault::new(Place::file(path), format!("the file holds no {what} in PEM")))
}
