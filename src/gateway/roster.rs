//! The callers of one version, and their tokens.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;

use super::{Settings, Version};
use crate::project::{Caller, Fault, Faults, Name, Place, Service, Token, Watch};

pub(super) struct Roster {
    /// For the calls that name no caller.
    pub usual: Arc<Version>,
    by_id: HashMap<Name, Arc<Version>>,
    /// The standard hasher has a secret key, so where a digest falls says nothing about another,
    /// and digests are compared in constant time.
    holders: std::collections::HashMap<Token, Holder>,
}

struct Holder {
    id: Name,
    revoked: AtomicBool,
}

impl Roster {
    pub fn load(settings: &Settings) -> Result<(Self, Watch), Faults> {
        let (own, watch) = Version::load(settings)?;
        let (own, mut by_id, mut holders) = (Arc::new(own), HashMap::default(), Vec::new());
        for caller in &own.service().callers {
            let id = &caller.id;
            by_id.insert(id.clone(), Arc::new(own.under(own.checker().policies().for_caller(id)?)));
            let holder =
                |token| (token, Holder { id: id.clone(), revoked: AtomicBool::new(false) });
            holders.extend(caller.token_sha256.map(holder));
        }
        let usual = match settings.caller.as_deref().filter(|id| *id != own.caller_id()) {
            None => own,
            Some(id) => by_id
                .get(id)
                .cloned()
                .ok_or_else(|| Caller::unknown(Place::file(&settings.service_config), id))?,
        };
        check_preset(settings, &usual)?;
        usual.warn();
        Ok((Self { usual, by_id, holders: holders.into_iter().collect() }, watch))
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Version>> {
        self.by_id.get(id)
    }

    pub fn holder_of(&self, token: &Token) -> Option<&Name> {
        let holder = self.holders.get(token)?;
        (!holder.revoked.load(Ordering::SeqCst)).then_some(&holder.id)
    }

    /// Shuts out the holders that a newer service file has lost. It can let nobody in, so the file
    /// need not be one that the operator has finished.
    pub fn revoke_absent(&self, newer: &Service) {
        let kept = newer.callers.iter().map(|caller| (&caller.id, caller.token_sha256));
        let kept = HashMap::from_iter(kept);
        for (token, Holder { id, revoked }) in &self.holders {
            if kept.get(id) != Some(&Some(*token)) && !revoked.swap(true, Ordering::SeqCst) {
                tracing::info!("the token of {id:?} is revoked");
            }
        }
    }
}

/// Whoever names both a caller and a preset expects that preset to be in force.
fn check_preset(settings: &Settings, usual: &Version) -> Result<(), Fault> {
    let (id, own) = (usual.caller_id(), usual.checker().policies().preset());
    if settings.caller.is_none() || settings.preset.as_ref().is_none_or(|chosen| chosen == own) {
        return Ok(());
    }
    let message = format!("the caller `{id}` has a preset of its own, `{own}`");
    let fault = Fault::new(Place::file(&settings.service_config), message);
    Err(fault.with_help("leave out `--policy-preset`"))
}
