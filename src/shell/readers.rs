//! The programs that write nothing, and so need no guard.

/// These write nothing, whatever their arguments.
const READERS: &str = ": [ [[ ag alias b2sum base64 basename bat break cat cksum cmp column \
    comm continue cut date df diff dirname du echo egrep exit expr false fgrep file fold \
    free grep head hexdump hostname id jobs jq kill less ls lsof md5sum more nl nproc od \
    paste pgrep printenv printf ps pwd readlink realpath return rev rg rmdir seq set \
    sha1sum sha256sum shasum shift sleep stat strings tac tail test tr trap tree true type \
    ulimit umask uname uniq uptime wait wc whereis which whoami xxd yes apply_patch";

/// `apply_patch` counts as a reader: an agent that has it also reports the patch to the edit hook.
pub fn only_reads(program: &str) -> bool {
    READERS.split_whitespace().any(|reader| reader == program)
}
