//! The flags that give a message its group, priority and tags.

use clap::Args;

#[derive(Args)]
pub struct AttributeArgs {
    /// The message's group, such as a tenant; groups take turns, and can be ordered or limited
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub group: Option<String>,
    /// From -2 to 2; among messages that are due, a higher one goes first
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub priority: i32,
    /// A label to find or cancel the message by; may be repeated
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Vec<String>,
}
