//! Says things to one session of the editor, and asks it for permission.

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentChunk, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate, ToolCall,
};

use crate::error::{Error, Result};
use crate::sys::cancel::CancelToken;
use crate::text;

const YES: &str = "allow";

pub(super) struct Editor {
    client: ConnectionTo<Client>,
    pub session: SessionId,
}

impl Editor {
    pub fn new(client: ConnectionTo<Client>, session: SessionId) -> Self {
        Self { client, session }
    }

    pub fn send(&self, update: SessionUpdate) {
        // This fails only if the editor has gone, which also ends the turn.
        drop(self.client.send_notification(SessionNotification::new(self.session.clone(), update)));
    }

    /// A paragraph of Huddle's own, which may quote anybody.
    pub fn say(&self, words: &str) {
        self.say_markdown(&as_text(words).replace('\n', "  \n"));
    }

    /// An agent's own Markdown, but that it cannot have the editor load anything.
    pub fn relay(&self, markdown: &str) {
        self.say_markdown(
            &text::plain(markdown).replace("![", "!\u{200b}[").replace("<img", "<\u{200b}img"),
        );
    }

    pub fn warn(&self, error: &Error) {
        self.say(&error.to_string());
    }

    fn say_markdown(&self, paragraph: &str) {
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(
            format!("{paragraph}\n\n").into(),
        )));
    }

    /// Anything but a yes is a no.
    pub fn allows(&self, call: ToolCall, cancel: &CancelToken) -> Result<bool> {
        let options = vec![
            PermissionOption::new(YES, "Yes", PermissionOptionKind::AllowOnce),
            PermissionOption::new("reject", "No", PermissionOptionKind::RejectOnce),
        ];
        let request = RequestPermissionRequest::new(self.session.clone(), call.into(), options);
        let answer = self.client.send_request(request).block_task();
        let outcome = cancel.wait_for(|| futures::executor::block_on(answer))?.map(|it| it.outcome);
        cancel.check()?;
        Ok(
            matches!(outcome, Ok(RequestPermissionOutcome::Selected(chosen)) if &*chosen.option_id.0 == YES),
        )
    }
}

/// Markdown that shows as the words themselves, with what they have in backticks as code.
pub(super) fn as_text(words: &str) -> String {
    let line = |line: &str| {
        let has_code = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
        let (mut escaped, mut is_code) = (String::new(), false);
        for c in line.trim_start().chars() {
            is_code ^= has_code && c == '`';
            if !is_code
                && ("\\[<*_~&".contains(c)
                    || c == '`' && !has_code
                    || c == '#' && escaped.is_empty())
            {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        escaped
    };
    text::plain(words).lines().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
#[test]
fn quoted_words_cannot_become_markup() {
    assert_eq!(as_text("  ![a](b) <img> `a_[0]`"), r"!\[a](b) \<img> `a_[0]`");
    assert_eq!(as_text("# it's `open [a](b)"), r"\# it's \`open \[a](b)");
}
