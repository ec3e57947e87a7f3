//! The three messages of PostgreSQL's protocol that the relay has to know.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

/// The request for TLS: its length, and then the number 80877103. The answer is one byte: `S` for
/// yes, or `N`.
pub const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];
/// PostgreSQL's own limit.
const MAX_STARTUP_BYTES: u32 = 10_000;
/// PgBouncer refuses this parameter. It shapes only floating-point numbers that are sent as text,
/// and the store has none.
const UNWANTED_PARAMETER: &[u8] = b"extra_float_digits\0";

/// Reads a client's first message, and gives it without the unwanted parameter.
pub async fn read_startup(client: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = client.read_u32().await?;
    if !(8..=MAX_STARTUP_BYTES).contains(&length) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; length as usize - 4];
    client.read_exact(&mut body).await?;
    // After the version come names and values in turn, each ended by a zero, and one more zero.
    let (version, parameters) = body.split_at(4);
    let strings: Vec<_> = parameters.split_inclusive(|byte| *byte == 0).collect();
    let kept = strings.chunks(2).filter(|pair| pair[0] != UNWANTED_PARAMETER);
    let kept: Vec<u8> = kept.flat_map(<[_]>::concat).collect();
    Ok(with_length(&[version, &kept].concat()))
}

/// Tells a client why there is no connection.
pub fn error_response(error: &io::Error) -> Vec<u8> {
    // A pool tries again after `cannot_connect_now`, which carries it over a database's restart.
    let code = if error.kind() == io::ErrorKind::ConnectionRefused { "57P03" } else { "08001" };
    let message = error.to_string().replace('\0', " ");
    let fields = format!("SFATAL\0VFATAL\0C{code}\0M{message}\0\0");
    [b"E".as_slice(), &with_length(fields.as_bytes())].concat()
}

fn with_length(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body].concat()
}
