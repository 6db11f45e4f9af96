//! Changes to the files that people also edit: the profiles, and the project's own.

use std::path::Path;

use serde_json::{Map, Value as Json, json};

use super::fault::Findings;
use super::write::{Readers, replace_file, take_turn, to_yaml};
use super::yaml::Document;
use super::{Fault, Faults, Place, Profiles, is_key, read_text};

impl Profiles {
    /// Loads, changes and saves the profiles, with no other change in between.
    pub fn edit<T>(
        home: &Path,
        change: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Faults> {
        let _turn = take_turn(home)?;
        let mut all = Self::load(home)?;
        let outcome = change(&mut all)?;
        let profiles = all.profiles.into_iter().map(|(name, it)| (name, it.fields.0));
        let file = json!({"active": all.active, "profiles": Json::from_iter(profiles)});
        replace_file(&all.path, to_yaml(&file, &all.path)?.as_bytes(), Readers::Owner)?;
        Ok(outcome)
    }
}

/// Sets keys of `wren_project.yml` line by line, so that its comments stay.
pub fn set_project_keys(root: &Path, values: &[(&str, &str)]) -> Result<(), Fault> {
    let path = root.join("wren_project.yml");
    let place = Place::file(&path);
    let parse = |text: &str| -> Result<Map<String, Json>, Fault> {
        match Document::parse(text, &place)?.root(&Findings::default()).to_verbatim_json() {
            Json::Object(fields) => Ok(fields),
            _ => Err(Fault::new(place.clone(), "the file must hold a map of keys and values")),
        }
    };
    let _turn = take_turn(root)?;
    let (text, _) = read_text(&path)?;
    let mut expected = parse(&text)?;
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    for (key, value) in values {
        let key =
            expected.keys().find(|own| is_key(own, key)).map_or(*key, String::as_str).to_owned();
        let mut line = to_yaml(&json!({&key: value}), &path)?.trim_end().to_owned();
        match lines.iter_mut().find(|old| old.split(':').next().map(str::trim_end) == Some(&key)) {
            Some(old) => {
                line.extend(old.find(" #").and_then(|comment| old.get(comment..)));
                *old = line;
            }
            None => lines.push(line),
        }
        expected.insert(key, (*value).into());
    }
    let text = lines.join("\n") + "\n";
    if parse(&text).ok() != Some(expected) {
        let keys: Vec<_> = values.iter().map(|(key, value)| format!("`{key}: {value}`")).collect();
        let fault = Fault::new(place, "the file is laid out in a way that cannot be edited safely");
        return Err(fault.with_help(format!("set {} by hand", keys.join(" and "))));
    }
    replace_file(&path, text.as_bytes(), Readers::Usual)
}
