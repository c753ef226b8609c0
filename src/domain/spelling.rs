//! Finds what a misspelt name was probably meant to be.

/// Returns the known name that is most like `typed`, if any is close.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed[..typed.floor_char_boundary(64)].to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
