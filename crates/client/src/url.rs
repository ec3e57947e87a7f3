//! A server's address, and helpers for other URLs.

use std::str::FromStr;

use cm_api::DEFAULT_PORT;
use serde::{Deserialize, Serialize};

/// `https://HOST:PORT`. The scheme may be left out, and the port, which is then cm's own.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ServerUrl(String);

impl FromStr for ServerUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "a server's address is https://HOST:PORT";
        let address = text.strip_prefix("https://").unwrap_or(text).trim_end_matches('/');
        if address.contains(['/', '@', '?', '#', '\\']) {
            return Err(FORM);
        }
        let url = reqwest::Url::parse(&format!("https://{address}")).map_err(|_| FORM)?;
        // The parser drops a port that is the scheme's default.
        let port = url.port().unwrap_or(if address.ends_with(":443") { 443 } else { DEFAULT_PORT });
        Ok(Self(format!("https://{}:{port}", url.host_str().ok_or(FORM)?)))
    }
}

impl TryFrom<String> for ServerUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// Encodes `text` as one segment of a path, or as one value of a query.
pub fn percent_encoded(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b'-' | b'.' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(byte).collect()
}

/// A URL as messages show it: without its user and password, or its query, which often holds a token.
pub fn without_secrets(url: &str) -> String {
    match reqwest::Url::parse(url) {
        Ok(url) => {
            let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
            format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
        }
        // Any part of a URL that does not parse could be a password.
        Err(_) => "the URL".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::ServerUrl;

    #[test]
    fn an_address_has_one_spelling_and_is_always_https() {
        for (text, expected) in [
            ("CM.example.com", "https://cm.example.com:8140"),
            ("https://cm:443/", "https://cm:443"),
            ("[::1]:9000", "https://[::1]:9000"),
        ] {
            assert_eq!(text.parse::<ServerUrl>().unwrap().to_string(), expected);
        }
        for bad in ["", "http://cm:8140", "https://me:word@cm", "https://cm/v1", "cm:port", "a b"] {
            assert!(bad.parse::<ServerUrl>().is_err(), "{bad}");
        }
    }
}
