//! Recorded statements, judged again under the project as it is now.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use smol_str::format_smolstr;

use super::{Asker, Case, Panel, Verdict};
use crate::audit::{self, Event, Filter, Listed, Reader, kind};
use crate::gateway::{Judgement, Ruling};
use crate::policy::Policies;
use crate::project::{Fault, Name, Place, to_yaml};

/// The start of the tool's name in a record of the agent service's worker.
const WORKER: &str = "worker.";

#[derive(Debug, Default)]
pub struct Replay {
    /// In the order of their first records.
    pub statements: Vec<Replayed>,
    /// How many requests could not be judged again.
    pub skipped: BTreeMap<Skipped, u64>,
}

/// One statement of one asker, with all the requests that got the same ruling for it.
#[derive(Debug, Serialize)]
pub struct Replayed {
    pub first_record: u64,
    pub requests: u64,
    #[serde(flatten)]
    pub asker: Asker,
    pub sql: String,
    pub before: Ruling,
    /// A rule's fix ran in its place.
    pub was_rewritten: bool,
    pub after: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skipped {
    Erased,
    Unreadable,
    /// The request holds no SQL, as when it reads a document or asks a cube.
    NoStatement,
    /// It ended for a cause other than steps 1 to 4, or its caller set a rule aside.
    NoVerdict,
    /// The service no longer has its caller.
    UnknownCaller,
}

/// What a record says of a statement.
#[derive(PartialEq, Eq, Hash)]
struct Seen {
    asker: Asker,
    sql: String,
    ruling: Ruling,
    was_rewritten: bool,
}

impl Replay {
    /// With `keeps_presets`, each request is judged under the preset that it was served under, as
    /// long as the service still has it.
    pub fn of(
        panel: &mut Panel,
        log: &Reader,
        filter: &Filter,
        keeps_presets: bool,
    ) -> Result<Self, audit::Error> {
        let presets = if keeps_presets { presets(panel, log)? } else { HashMap::default() };
        let (mut replay, mut distinct) = (Self::default(), IndexMap::new());
        for listed in log.search(filter) {
            let listed = listed?;
            match recorded(&listed, panel.checker().policies(), &presets) {
                Ok(Some(statement)) => distinct.entry(statement).or_insert((listed.seq, 0)).1 += 1,
                Ok(None) => {}
                Err(cause) => *replay.skipped.entry(cause).or_default() += 1,
            }
        }
        let mut distinct = Vec::from_iter(distinct);
        distinct.retain(|(seen, _)| panel.seat(&seen.asker).is_ok());
        let verdicts = panel.judge_all(&distinct, |(seen, _)| (&seen.asker, &seen.sql));
        for ((seen, (first_record, requests)), after) in distinct.into_iter().zip(verdicts) {
            let Seen { asker, sql, ruling: before, was_rewritten } = seen;
            let after = if after.ruling == before { after } else { panel.in_full(&asker, &sql) };
            let replayed =
                Replayed { first_record, requests, asker, sql, before, was_rewritten, after };
            replay.statements.push(replayed);
        }
        Ok(replay)
    }

    pub fn changed(&self) -> impl Iterator<Item = &Replayed> {
        self.statements.iter().filter(|it| {
            it.before != it.after.ruling || it.was_rewritten != it.after.is_rewritten()
        })
    }
}

impl Replayed {
    /// A suite that expects the recorded rulings.
    pub fn suite<'a>(all: impl Iterator<Item = &'a Self>, path: &Path) -> Result<String, Fault> {
        let case = |it: &Self| Case {
            name: format_smolstr!("record-{}", it.first_record),
            sql: it.sql.clone(),
            expect: it.before.into(),
            rules: Vec::new(),
            denied_columns: Vec::new(),
            policies: Vec::new(),
            code: None,
            asker: it.asker.clone(),
            place: Place::file(path),
        };
        let cases = BTreeMap::from([("cases", Vec::from_iter(all.map(case)))]);
        let comment = "# From the audit log. Each case expects the verdict that it got then.\n";
        Ok(format!("{comment}{}", to_yaml(&cases, path)?))
    }
}

/// By loaded version, the preset that it ran under, where that is not the default one now.
fn presets(panel: &mut Panel, log: &Reader) -> Result<HashMap<String, Name>, audit::Error> {
    let (mut presets, usual) =
        (HashMap::default(), panel.checker().policies().under_usual_preset());
    for listed in log.search(&Filter { kind: Some(kind::LOADED.into()), ..Filter::default() }) {
        let Some(Event::Loaded { version, preset, .. }) = listed?.service_event() else { continue };
        let asker = Asker { preset: Some(preset.as_str().into()), ..Asker::default() };
        if preset != usual.preset() && panel.seat(&asker).is_ok() {
            presets.insert(version, preset.into());
        }
    }
    Ok(presets)
}

/// `None` for a record that is not a request.
fn recorded(
    listed: &Listed,
    usual: &Policies,
    presets: &HashMap<String, Name>,
) -> Result<Option<Seen>, Skipped> {
    let Some(facts) = &listed.facts else {
        return listed.time.map(|_| None).ok_or(Skipped::Unreadable);
    };
    let request = listed.request.as_deref().ok_or(Skipped::Erased)?;
    let request: Value = serde_json::from_str(request).map_err(|_| Skipped::Unreadable)?;
    let places = ["/arguments/sql", "/arguments/request/sql"];
    let sql = places.into_iter().find_map(|place| request.pointer(place)?.as_str());
    let sql = sql.filter(|sql| !sql.trim().is_empty()).ok_or(Skipped::NoStatement)?;
    let is_overridden = facts.rules.values().any(|it| *it == audit::Verdict::Overridden);
    let ruling = Ruling::on_record(facts).filter(|_| !is_overridden).ok_or(Skipped::NoVerdict)?;

    let worker = facts.tool.starts_with(WORKER);
    // A caller's own preset is part of what may have changed, so the present one counts.
    let now = usual.for_caller(&facts.caller.id).map_err(|_| Skipped::UnknownCaller)?;
    let has_own_preset = now.caller().preset.is_some() || facts.caller.preset.is_some();
    let asker = Asker {
        caller: (facts.caller.id != usual.caller().id).then(|| facts.caller.id.as_str().into()),
        preset: presets.get(&facts.version).filter(|_| !has_own_preset).cloned(),
        tool: (!worker && facts.tool != Judgement::TOOL).then(|| facts.tool.as_str().into()),
        worker,
    };
    Ok(Some(Seen { asker, sql: sql.to_owned(), ruling, was_rewritten: facts.rewritten }))
}
