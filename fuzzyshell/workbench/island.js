export default { template: "<div><slot/></div>" };
