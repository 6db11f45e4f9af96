//! Front matter, and declarations that have strayed out of it.

use std::sync::LazyLock;

use regex::Regex;

use super::rules;

/// A Markdown file cut at the end of its front matter.
pub struct Parts<'a> {
    /// From the start of the file, so that the parser's line numbers are the file's. The opening
    /// `---` is YAML's own mark of a document.
    pub front_matter: Option<&'a str>,
    pub prose_start: usize,
}

pub fn split(text: &str) -> Parts<'_> {
    let mut lines = lines(text).skip_while(|(_, line)| line.trim().is_empty());
    let opened = lines.next().is_some_and(|(_, line)| line.trim_end() == "---");
    match lines.find(|(_, line)| opened && matches!(line.trim_end(), "---" | "...")) {
        Some((start, line)) => {
            Parts { front_matter: text.get(..start), prose_start: start + line.len() }
        }
        None => Parts { front_matter: None, prose_start: 0 },
    }
}

/// Each line with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |offset, line| {
        *offset += line.len();
        Some((*offset - line.len(), line))
    })
}

/// Text that reads like a declaration.
pub(super) struct Stray {
    pub offset: usize,
    /// The key of the front matter that it belongs under.
    pub key: &'static str,
    /// Whether it is quoted as code, and so may be an example.
    pub in_code: bool,
}

static DECLARATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let kinds = rules::KINDS.map(|(name, _)| name.replace("_", r"\\?_")).join("|");
    // An editor that knows no front matter saves it as prose, with `\_` for each underscore.
    let denied = r#"(?P<denied_columns>(?i:den(?:ied|y)\\?[-_]?colu?mn?s?))["']?\s*[:=]"#;
    let rule = format!(r#"(?P<defaults>kind)["']?\s*[:=]\s*["']?(?:{kinds})"#);
    Regex::new(&format!(r"(?-u){denied}|{rule}|^(?P<semantics>semantics):\s*(?:\[|$)")).ok()
});

/// The lines of `text`, from byte `start` on, that read like a declaration.
pub(super) fn strays(text: &str, start: usize) -> impl Iterator<Item = Stray> {
    let mut in_block = false;
    lines(text).skip_while(move |(offset, _)| *offset < start).filter_map(move |(offset, line)| {
        if line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~") {
            in_block = !in_block;
        }
        // Most projects never pay for compiling the pattern.
        let lower = line.contains([':', '=']).then(|| line.to_ascii_lowercase())?;
        ["deni", "deny", "kind", "semantics"].iter().find(|word| lower.contains(**word))?;
        let found = DECLARATION.as_ref()?.captures(line)?;
        let mut keys = ["denied_columns", "defaults", "semantics"].into_iter();
        let (key, at) = keys.find_map(|key| Some((key, found.name(key)?.start())))?;
        let in_span = line.get(..at)?.matches('`').count() % 2 == 1;
        Some(Stray { offset: offset + at, key, in_code: in_block || in_span })
    })
}
