//! How messages lie in a stream of bytes.
//!
//! A frame is the length of its JSON in four bytes, the length of its parcel in eight, the JSON, and
//! the parcel. Both lengths are big-endian, and are checked before anything more is read.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};
use tokio::io::{AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _};

use crate::error::{Error, Result};
use crate::team::protocol::Message;

/// Enough for the largest text that the screen takes.
pub const MAX_MESSAGE_BYTES: u32 = 8 << 20;

/// A message as it is sent. It is cheap to clone, for sending to many.
#[derive(Clone, PartialEq, Eq)]
pub struct Encoded(Arc<[u8]>);

#[derive(Clone, Copy)]
pub struct FrameLimits {
    pub message_bytes: u32,
    pub parcel_bytes: u64,
}

pub struct Frame {
    pub message: Message,
    pub parcel: Option<TempPath>,
    /// Of the message.
    pub bytes: u32,
}

impl Encoded {
    pub fn of(message: &Message) -> Result<Self> {
        let json = serde_json::to_vec(message)?;
        if json.len() > MAX_MESSAGE_BYTES as usize {
            return Err(Error::new("that is too large to send to a teammate"));
        }
        Ok(Self(json.into()))
    }
}

pub async fn write(
    stream: &mut (impl AsyncWrite + Unpin),
    Encoded(json): &Encoded,
    parcel: Option<File>,
) -> Result<()> {
    let size = parcel.as_ref().map(File::metadata).transpose()?.map_or(0, |it| it.len());
    let length = u32::try_from(json.len()).unwrap_or(u32::MAX);
    stream.write_all(&[&length.to_be_bytes()[..], &size.to_be_bytes(), json].concat()).await?;
    if let Some(parcel) = parcel {
        tokio::io::copy(&mut tokio::fs::File::from_std(parcel).take(size), stream).await?;
    }
    Ok(stream.flush().await?)
}

/// A parcel is saved in `folder`. `limits` is asked once the frame has begun.
pub async fn read(
    stream: &mut (impl AsyncRead + Unpin),
    folder: &Path,
    limits: impl FnOnce() -> FrameLimits,
) -> Result<Frame> {
    let (bytes, size, limits) = (stream.read_u32().await?, stream.read_u64().await?, limits());
    if bytes > limits.message_bytes || size > limits.parcel_bytes {
        return Err(Error::new("the other side has sent more at once than is allowed"));
    }
    let mut json = Vec::new();
    (&mut *stream).take(bytes.into()).read_to_end(&mut json).await?;
    let message = Message::decode(&json)?;
    if size == 0 {
        return Ok(Frame { message, parcel: None, bytes });
    }
    let (file, path) = NamedTempFile::new_in(folder)?.into_parts();
    let mut file = tokio::fs::File::from_std(file);
    if tokio::io::copy(&mut stream.take(size), &mut file).await? < size {
        return Err(Error::new("a parcel was cut short"));
    }
    file.flush().await?;
    Ok(Frame { message, parcel: Some(path), bytes })
}
