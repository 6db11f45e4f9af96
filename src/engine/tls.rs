//! TLS towards a database server.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use super::{EngineError, ErrorClass};
use crate::project::{Tls, Verify};

/// Reads the files that `tls` names.
#[expect(deprecated, reason = "the other provider needs a long C build")]
pub fn configure(tls: &Tls) -> Result<ClientConfig, EngineError> {
    let provider = Arc::new(crypto::ring::default_provider());
    let named = tls.authority.as_deref().map(certificates).transpose()?.unwrap_or_default();
    let mut roots = RootCertStore::empty();
    if tls.authority.is_none() && tls.verify != Verify::Nothing {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    roots.add_parsable_certificates(named.iter().cloned());
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier {
            verify: tls.verify,
            roots,
            named,
            algorithms,
        }));
    let Some((certificate, key)) = &tls.identity else { return Ok(builder.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, "key", &error))?;
    builder.with_client_auth_cert(certificates(certificate)?, key).map_err(unusable)
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, EngineError> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(pem::Error::NoItemsFound),
        read => read,
    }
    .map_err(|error| unreadable(path, "certificate", &error))
}

/// The parser's own words may quote a line of the file.
fn unreadable(path: &Path, what: &str, error: &pem::Error) -> EngineError {
    let path = path.display();
    match error {
        pem::Error::Io(cause) => unusable(format_args!("cannot read {path}: {cause}")),
        _ => unusable(format_args!("{path} holds no plain {what} in PEM form")),
    }
}

fn unusable(detail: impl ToString) -> EngineError {
    EngineError::new(ErrorClass::NoConnection, "the connection's TLS settings cannot be used")
        .with_detail(detail)
}

/// The library's checks, as many of them as the connection asks for.
#[derive(Debug)]
struct Verifier {
    verify: Verify,
    roots: RootCertStore,
    /// Those in the connection's own file.
    named: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.verify == Verify::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let Self { roots, algorithms, .. } = self;
        let parsed = ParsedCertificate::try_from(end_entity)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms.all,
        ) {
            // A self-signed certificate is mostly marked as an authority, which a server's must
            // not be. Its dates have passed their check by then, and the operator named it.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.named.contains(end_entity) => {}
            chain => chain?,
        }
        if self.verify == Verify::IssuerAndName {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
