package nacosprestop;

import nacosprestop.agent.Agent;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Import;

/** Keep it empty: Spring may read these annotations from a dependency's copy, and run the attached one. */
@ConditionalOnProperty(name = {"nacos-prestop.enabled", Agent.USABLE}, matchIfMissing = true)
@Import(Starter.class)
public class StarterConfiguration {}
