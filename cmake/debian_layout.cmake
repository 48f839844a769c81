# Run by cpack on the staged files. Debian wants man pages compressed, and its zsh has a folder of its own.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
execute_process(COMMAND gzip -9n ${share}/man/man1/assay.1 COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
