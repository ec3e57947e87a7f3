//! Ruby's `URI.parse`, and the escapes of `URI`, `CGI` and `ERB::Util`.

mod escape;
mod parse;

pub use escape::{
    cgi_escape, cgi_unescape, decode_www_form_component, encode_www_form_component, escape,
    html_escape, percent_encode, unescape, url_encode,
};
pub use parse::Uri;
