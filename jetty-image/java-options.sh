#!/bin/bash
# Prints JAVA_OPTIONS as an argument file of Java's, which keeps passwords out of the process list.
# Java's own reading of the raw text would drop whatever follows a "#" or a lone quote.
# The entry point sources this, and provides `refuse`. A refusal never shows a value.

print_java_options() {
    local LC_ALL=C rest=${JAVA_OPTIONS:-} word='' before place='the first word' eol=$'\r\n' quote
    local gap="^([[:space:]]|#[^$eol]*)*" opening="^(|-D|[^[:space:]\"']*[=:/])([\"'])" example='-Dtitle="My shop"'
    while [[ $rest =~ $gap ]] && rest=${rest:${#BASH_REMATCH}} && [[ $rest ]]; do
        before=$word
        if [[ $rest =~ $opening ]]; then
            word=${BASH_REMATCH[1]} quote=${BASH_REMATCH[2]} rest=${rest:${#BASH_REMATCH}}
            local closing="^(([^\\$quote$eol]|[\\][^$eol])*)$quote([^[:space:]\"']*)([[:space:]]|\$)"
            [[ $rest =~ $closing ]] ||
                refuse "In JAVA_OPTIONS, $place has unpaired quotes. Put one pair around its value, on one line, like $example."
            local inside=${BASH_REMATCH[1]} tail=${BASH_REMATCH[3]}
            rest=${rest:${#BASH_REMATCH}}
            [[ $word || ! $inside =~ [[:space:]]-[-[:alpha:]] ]] ||
                refuse "In JAVA_OPTIONS, one pair of quotes holds several options. Quote only values, like $example."
            inside=${inside//\\\\/$'\n'} inside=${inside//\\$quote/$quote}
            word+=${inside//$'\n'/\\}$tail
        else
            word=${rest%%[[:space:]]*} rest=${rest:${#word}}
        fi
        [[ $word == -* || $before =~ ^(--[-a-z]+|-p|-cp|-classpath)$ ]] ||
            refuse "In JAVA_OPTIONS, $place is no option. Start each with \"-\", and quote a value with spaces, like $example."
        place="the word after ${word%%[=:]*}" word=${word//\\/\\\\}
        printf '"%s"\n' "${word//\"/\\\"}"
    done
}
