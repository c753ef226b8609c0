//! Which characters of a user's text cannot be shown as they are.

/// Whether this is a control character, or one that reorders or breaks the text around it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
