//! One error value, which the terminal, JSON and the Plug each render in their own way.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, the state that things are in, and what to do next.
#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub details: Vec<String>,
    pub hint: Option<String>,
    pub cause: Option<Box<dyn std::error::Error + Send + Sync>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Huddle refused, or something went wrong.
    Failed,
    /// The request made no sense as given.
    Misuse,
    NoRepository,
    /// A branch cannot land until its own work is fixed.
    Rejected,
    /// A landing would do what nobody may have meant, and needs the person's yes.
    Doubtful,
    /// A signal has ended a program that Huddle was waiting for.
    Interrupted,
    /// The command has given its report already, and only has to fail.
    Reported,
    /// Another room of the team is needed, and cannot be reached.
    LinkDown,
    RoomCorrupt,
    /// The file system cannot give SQLite the shared memory that its log needs.
    NoSharedMemory,
    /// The room cannot be written from here, as inside an agent's sandbox.
    RoomReadOnly,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Failed,
            message: message.into(),
            details: Vec::new(),
            hint: None,
            cause: None,
        }
    }

    pub fn misuse(message: impl Into<String>) -> Self {
        Self::new(message).kind(ErrorKind::Misuse)
    }

    pub fn kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn cause(self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { cause: Some(Box::new(cause)), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for detail in &self.details {
            write!(f, "\n{detail}")?;
        }
        match &self.hint {
            Some(hint) => write!(f, "\nNext: {hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

/// File errors come from `fs_err`, whose messages already name the path.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string()).cause(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(format!("unexpected JSON: {error}")).cause(error)
    }
}
