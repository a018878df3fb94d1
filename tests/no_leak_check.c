/* Linked into test programs under AddressSanitizer. Both MPIs leak, from modules that they have
 * unloaded by then, so no suppression can name them. The popmeter command is still checked. */
#ifdef __cplusplus
extern "C" {
#endif

int __lsan_is_turned_off(
    void) /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
{
    return 1;
}

#ifdef __cplusplus
}
#endif
