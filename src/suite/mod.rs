//! Regression suites: statements with the verdict that each must get, judged with no database.

mod case;
mod change;
mod coverage;
mod junit;
mod panel;
mod read;
mod replay;
mod verdict;

pub use case::{Asker, Case, Expect, Suite};
pub use change::{Change, changes};
pub use coverage::{Coverage, Exercise, Guard, GuardKind};
pub use junit::junit;
pub use panel::Panel;
pub use replay::{Replay, Replayed, Skipped};
pub use verdict::Verdict;

use crate::project::Faults;

/// A case, and what became of it.
#[derive(Debug)]
pub struct Tested<'a> {
    pub case: &'a Case,
    pub verdict: Verdict,
    /// How the verdict differs from the expected one, if it does.
    pub failure: Option<String>,
}

/// Judges every case, in order. Fails if a case names a preset that cannot be loaded.
pub fn run<'a>(panel: &mut Panel, suites: &'a [Suite]) -> Result<Vec<Tested<'a>>, Faults> {
    let cases: Vec<_> = suites.iter().flat_map(|suite| &suite.cases).collect();
    let mut faults = Faults::default();
    for case in &cases {
        if let Err(cause) = panel.seat(&case.asker) {
            faults.0.extend(case.blame(cause).0);
        }
    }
    faults.or(())?;

    let verdicts = panel.judge_all(&cases, |case| (&case.asker, &case.sql));
    let tested = cases.into_iter().zip(verdicts).map(|(case, verdict)| {
        match case.failure(panel.checker().catalog().project(), &verdict) {
            None => Tested { case, verdict, failure: None },
            failure => Tested { case, verdict: panel.in_full(&case.asker, &case.sql), failure },
        }
    });
    Ok(tested.collect())
}
