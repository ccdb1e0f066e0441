/**
 * Spring ranks bootstrap-style Nacos Config above the environment, and Ribbon prefers a per-client interval, so
 * no variable is sure to win. These bean definitions, which Spring Boot loads from a file, put ours first.
 */
import type { Container, PodTemplate } from './pod-template.ts';

// Spring Boot binds names like A_B only in a source whose own name ends in "-systemEnvironment".
const COPY_OF_THE_VARIABLES = `
  <bean id='prestopCaches' class='org.springframework.core.env.SystemEnvironmentPropertySource'
      autowire-candidate='false'>
    <constructor-arg value='prestopCaches-systemEnvironment'/>
    <constructor-arg value="#{systemEnvironment.?[key matches
      'RIBBON_SERVERLISTREFRESHINTERVAL|SPRING_CLOUD_LOADBALANCER_CACHE_.*']}"/>
  </bean>`;

const PUT_THE_COPY_FIRST = `
  <bean id='prestopCachesFirst' class='org.springframework.beans.factory.config.MethodInvokingBean'>
    <property name='targetObject' value='#{environment.getPropertySources()}'/>
    <property name='targetMethod' value='addFirst'/>
    <property name='arguments' ref='prestopCaches'/>
  </bean>`;

// Working out the target adds each per-client interval to the copy, with the variable's value. Its size is not used.
const COVER_RIBBON_CLIENTS = `
  <bean id='prestopRibbonClients' class='org.springframework.beans.factory.config.MethodInvokingBean'>
    <property name='targetMethod' value='size'/>
    <property name='targetObject' value="#{environment.getPropertySources()
      .?[#this instanceof T(org.springframework.core.env.EnumerablePropertySource)]
      .![propertyNames.?[#this matches '(?i).+[._]ribbon[._]ServerListRefreshInterval']
      .![@prestopCaches.source.put(#this, @environment.getProperty('ribbon.ServerListRefreshInterval'))]]}"/>
  </bean>`;

// A post-processor that does nothing. Spring makes those, and what they depend on, before the app's own beans.
const BEFORE_ANY_OTHER_BEAN = `
  <bean class='org.springframework.beans.factory.config.CustomScopeConfigurer'
    depends-on='prestopCachesFirst,prestopRibbonClients'/>`;

// Spring reads this schema from its own jar.
const BEANS = `<beans xmlns='http://www.springframework.org/schema/beans'
    xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'
    xsi:schemaLocation='http://www.springframework.org/schema/beans
      http://www.springframework.org/schema/beans/spring-beans.xsd'>
  ${COPY_OF_THE_VARIABLES} ${PUT_THE_COPY_FIRST} ${COVER_RIBBON_CLIENTS} ${BEFORE_ANY_OTHER_BEAN}
</beans>`.replace(/\s+/g, ' ');

const NAME = 'nacos-prestop-short-caches';
const FOLDER = `/etc/${NAME}`;
const FILE = 'beans.xml';
const FILE_ANNOTATION = 'nacos-prestop/short-caches';
const URL_ANNOTATION = 'nacos-prestop/short-caches-url';

const fieldPathOf = (annotation: string): string => `metadata.annotations['${annotation}']`;

/**
 * The kubelet makes the file from an annotation, so a workload needs no second object. The variable comes from
 * one too: a copy of the pod without annotations, as `kubectl debug` makes, then has neither and still starts.
 */
export const CACHE_BEANS = {
  annotations: { [FILE_ANNOTATION]: BEANS, [URL_ANNOTATION]: `file:${FOLDER}/${FILE}` },
  volume: {
    name: NAME,
    downwardAPI: { items: [{ path: FILE, fieldRef: { fieldPath: fieldPathOf(FILE_ANNOTATION) } }] },
  },
  mount: { name: NAME, mountPath: FOLDER, readOnly: true },
  variable: {
    name: 'SPRING_MAIN_SOURCES',
    valueFrom: { fieldRef: { fieldPath: fieldPathOf(URL_ANNOTATION) } },
  },
} as const;

export function hasCacheBeans({ metadata, spec }: PodTemplate, { env, volumeMounts }: Container): boolean {
  return (
    Object.keys(CACHE_BEANS.annotations).every((name) => name in metadata.annotations) &&
    [spec.volumes, volumeMounts].every((list) => list.some(({ name }) => name === NAME)) &&
    env.some(({ name }) => name === CACHE_BEANS.variable.name)
  );
}
