//! The programs that write nothing, and so need no guard.

/// These write nothing, whatever their arguments.
const READERS: &str = ": [ [[ ag alias b2sum basename bat break cat cksum cmp column comm \
    continue cut date df diff dirname du echo egrep exit expr false fgrep file fold free grep \
    head hexdump hostname id jobs jq less ls md5sum more nl nproc od paste printenv printf pwd \
    readlink realpath return rev rg rmdir seq set sha1sum sha256sum shasum shift sleep stat \
    strings tac tail test tr true type ulimit umask uname uptime wait wc whereis which whoami yes";

pub fn only_reads(program: &str) -> bool {
    READERS.split_whitespace().any(|reader| reader == program)
}
