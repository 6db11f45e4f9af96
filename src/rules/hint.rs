//! Tells the caller which read breaks a rule, where it is, and why.

use super::{Case, Finding, Mention, Violation, is_applicable};
use crate::project::Rule;
use crate::sql::Statement;

/// How many faults a hint spells out.
const HINTS: usize = 3;

pub(super) fn violation(
    case: &Case<'_>,
    statement: &Statement,
    rule: &Rule,
    findings: &[Finding],
) -> Option<Violation> {
    let (first, tokens) = (findings.first()?, statement.tokens());
    let site = |finding: &Finding| finding.path.iter().find_map(|rel| case.plan[*rel].site);
    let mut mentions = Vec::new();
    let mut sentences: Vec<String> = Vec::new();
    for finding in findings.iter().take(HINTS) {
        let read = finding.path.first().and_then(|rel| case.plan[*rel].read());
        mentions.extend(
            finding.mentions.iter().copied().chain(read.map(|read| Mention::Model(read.model))),
        );
        let mut subject = read.map_or("the statement".to_owned(), |read| {
            format!("the read of `{}`", case.project[read.model].name)
        });
        if let Some(site) = site(finding) {
            let before = tokens
                .span(site.name)
                .and_then(|bytes| statement.text().get(..bytes.start))
                .unwrap_or_default();
            let (label, line) = (site.label(tokens), before.matches('\n').count() + 1);
            let is_direct = finding.path.first().is_some_and(|rel| case.plan[*rel].site.is_some());
            subject += &match (is_direct, site.alias) {
                (true, None) => format!(" on line {line}"),
                (true, Some(_)) => format!(" as `{label}` on line {line}"),
                (false, _) => format!(" through `{label}` on line {line}"),
            };
        }
        sentences.push(format!("{subject} {}.", finding.fault));
    }
    sentences.dedup();
    Some(Violation {
        rule: rule.id.clone(),
        detail: first.detail,
        undetermined: findings.iter().all(|finding| finding.undetermined),
        apply: is_applicable(rule, findings),
        hint: format!("{}: {}", rule.id, sentences.join(" Also, ")),
        mentions,
        span: site(first).and_then(|site| tokens.bytes(tokens.name(site.name))),
    })
}
