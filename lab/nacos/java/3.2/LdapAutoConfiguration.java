package org.springframework.boot.ldap.autoconfigure;

/** Nacos names this class only to exclude it, and the jar that holds it is left out. */
public class LdapAutoConfiguration {}
