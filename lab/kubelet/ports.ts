export const API_PORT = 8001;
export const NACOS_PORT = 8848;
export const NACOS_WITH_LOGIN_PORT = 8858;
export const FAILING_NACOS_PORT = 8868;
export const APP_PORT = 8080;
export const SIDECAR_PORT = 18848;
